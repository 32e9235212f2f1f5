package launcher

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"zkfc/internal/testkit"
	"zkfc/internal/testkit/proc"
)

const profile = "../../deploy/shellprofile.d/zkfc.sh"

// hadoop stands for the two functions of Hadoop's that the profile calls.
const hadoop = `
hadoop_error() { echo "$*" >&2; }
hadoop_status_daemon() { [[ -f $1 ]] && grep -qs proc_zkfc "/proc/$(<"$1")/cmdline"; }
. conf/zkfc.sh
`

var must = testkit.Must

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o755))
}

func read(path string) string {
	text, _ := os.ReadFile(path) // A missing file fails the caller's comparison.
	return strings.TrimSpace(string(text))
}

// install lays the profile out as a tarball does, beside programs that only describe their call.
func install(t *testing.T) (dir string) {
	dir = t.TempDir()
	installed := filepath.Join(dir, "a prefix/share/zkfc/shellprofile.d/zkfc.sh")
	write(t, installed, read(profile))
	for _, name := range []string{"zkfc", "haadmin"} {
		write(t, filepath.Join(dir, "a prefix/bin", name),
			"#!/bin/sh\nprintf '[%s]' "+name+` "$HADOOP_CONF_DIR" "$@"; echo $$ >&2; exit 7`)
	}
	must(t, os.Mkdir(filepath.Join(dir, "conf"), 0o755))
	must(t, os.Symlink(installed, filepath.Join(dir, "conf/zkfc.sh")))
	return dir
}

func bash(dir, script string) proc.Result {
	cmd := exec.Command("bash", "-c", hadoop+script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
	return proc.Run(cmd, "")
}

func TestSubcommandsStartNothingThemselves(t *testing.T) {
	r := bash(install(t), `hdfs_subcommand_haadmin; hdfs_subcommand_zkfc; echo -n $HADOOP_SUBCMD_SUPPORTDAEMONIZATION`)
	if r.Err != nil || r.Stdout != "true" {
		t.Fatalf("%+v", r)
	}
}

func TestOtherSubcommandsKeepHadoopsFunctions(t *testing.T) {
	if r := bash(install(t), `declare -F hadoop_start_daemon hadoop_stop_daemon hadoop_java_exec`); r.Stdout+r.Stderr != "" {
		t.Fatalf("%+v", r)
	}
}

func TestHAAdminGetsItsArgumentsAndGivesItsExitCode(t *testing.T) {
	r := bash(install(t), `HADOOP_CONF_DIR=c; hdfs_subcommand_haadmin; hadoop_java_exec haadmin class pause --reason 'a *'`)
	if r.ExitCode != 7 || r.Stdout != "[haadmin][c][pause][--reason][a *]" {
		t.Fatalf("%+v", r)
	}
}

func TestStartWritesThePidAndTheLog(t *testing.T) {
	dir := install(t)
	r := bash(dir, `HADOOP_CONF_DIR=c HADOOP_DAEMON_MODE=start HADOOP_LOG_DIR=. HADOOP_LOGFILE=log
		hdfs_subcommand_zkfc; hadoop_start_daemon zkfc class pid -conf x & wait`)
	pid, logged := read(filepath.Join(dir, "pid")), read(filepath.Join(dir, "log"))
	if r.Stdout != "[zkfc][c][-Dproc_zkfc=true][-conf][x]" || pid == "" || pid != logged {
		t.Fatalf("pid %q, log %q, %+v", pid, logged, r)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for setting, script := range map[string]string{
		"ZKFC_BIN_DIR":      `ZKFC_BIN_DIR=nowhere; hdfs_subcommand_zkfc; hadoop_start_daemon zkfc class pid`,
		"ZKFC_STOP_TIMEOUT": `ZKFC_STOP_TIMEOUT=5s; hdfs_subcommand_zkfc; hadoop_stop_daemon zkfc pid`,
	} {
		if r := bash(install(t), script); r.ExitCode != 1 || !strings.Contains(r.Stderr, setting) {
			t.Errorf("%+v", r)
		}
	}
}

// background runs a script that writes dir/pid once it is ready.
func background(t *testing.T, dir, script, name string) *proc.Process {
	cmd := exec.Command("bash", "-c", script+"; echo $$ >pid; while :; do sleep 0.1; done", name)
	cmd.Dir = dir
	p, err := proc.Start(cmd, os.DevNull)
	must(t, err)
	t.Cleanup(p.Kill)
	must(t, p.WaitReady("the pid file", func() error { _, err := strconv.Atoi(read(filepath.Join(dir, "pid"))); return err }))
	return p
}

func TestStopWaitsAndNeverKills(t *testing.T) {
	dir := install(t)
	slow := background(t, dir, `trap 'trap "sleep 0.3; exit 0" TERM; touch asked' TERM`, "-Dproc_zkfc")
	const stop = `hdfs_subcommand_zkfc; hadoop_stop_daemon zkfc pid`

	r := bash(dir, "ZKFC_STOP_TIMEOUT=1; "+stop)
	if r.ExitCode != 1 || !strings.Contains(r.Stderr, "ZKFC_STOP_TIMEOUT") || !slow.Running() || read(filepath.Join(dir, "pid")) == "" {
		t.Fatalf("running: %v, %+v", slow.Running(), r)
	}
	must(t, slow.WaitReady("the first signal", func() error { _, err := os.Stat(filepath.Join(dir, "asked")); return err }))
	must(t, bash(dir, stop+" && [[ ! -e pid ]]").Err)
	must(t, slow.Wait())
}

func TestStopSparesAProcessThatInheritedThePid(t *testing.T) {
	dir := install(t)
	other := background(t, dir, ":", "other")
	must(t, bash(dir, `hdfs_subcommand_zkfc; hadoop_stop_daemon zkfc pid && [[ ! -e pid ]]`).Err)
	other.Kill()
	if err := other.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Fatalf("it ended before the test killed it: %v", err)
	}
}
