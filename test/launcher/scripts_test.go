//go:build integration && hadoophome

package launcher

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"zkfc/internal/status"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/writer"
)

// ssh stands for the way to each host, which here is a directory. The lab runs
// the other daemons, so only commands for controllers are carried out.
const ssh = `#!/bin/bash
host=$HOSTS/$1; shift
[[ $1 != -- ]] || shift
[[ $* = *zkfc ]] || exit 0
[[ -d $host ]] || { echo "no such host: $host"; exit 1; }
command="$*"
HADOOP_PID_DIR=$host HADOOP_LOG_DIR=$host exec bash -c "${command/--config $HADOOP_CONF_DIR/--config $host/conf}"
`

// site is a lab cluster whose controllers are left to Apache's scripts.
type site struct {
	*testing.T
	*lab.Cluster
	home, user string
	env        []string
}

func newSite(t *testing.T) *site {
	from := os.Getenv("HADOOP_HOME")
	if _, err := os.Stat(filepath.Join(from, "libexec/hadoop-functions.sh")); from == "" || err != nil {
		t.Fatalf("set HADOOP_HOME to an unpacked Hadoop 3, whose bin, sbin and libexec this test runs (it is %q)", from)
	}
	if _, err := os.Stat("/usr/bin/pdsh"); err == nil {
		t.Fatal("Hadoop would fan out with /usr/bin/pdsh, which this test cannot stand in for")
	}
	me, err := user.Current()
	must(t, err)
	program, err := lab.Binary("zkfc")
	must(t, err)
	s := &site{T: t, home: t.TempDir(), user: me.Username}
	for _, dir := range []string{"bin", "sbin", "libexec"} {
		must(t, os.CopyFS(filepath.Join(s.home, dir), os.DirFS(filepath.Join(from, dir))))
	}
	for _, dir := range []string{"common", "hdfs", "yarn", "mapreduce"} {
		must(t, os.MkdirAll(filepath.Join(s.home, "share/hadoop", dir), 0o755))
	}
	write(t, filepath.Join(s.home, "path/ssh"), ssh)

	s.Cluster = lab.StartTest(t, lab.Options{Controller: lab.None})
	s.env = []string{
		"PATH=" + filepath.Join(s.home, "path") + ":" + os.Getenv("PATH"), "HOME=" + s.home, "HOSTS=" + s.home, "USER=" + s.user,
		"JAVA_HOME=" + s.Dist.JavaHome, "HADOOP_CLASSPATH=" + strings.Join(s.Dist.Classpath, ":"), "RES_OPTIONS=attempts:0",
		"HADOOP_HOME=" + s.home, "HADOOP_SSH_OPTS=", "HADOOP_STOP_TIMEOUT=1", "ZKFC_BIN_DIR=" + filepath.Dir(program),
	}
	write(t, filepath.Join(s.ConfDir, "workers"), "localhost\n")
	// For root the scripts would go through "su -l", and so lose this environment and its ssh.
	write(t, filepath.Join(s.ConfDir, "hadoop-user-functions.sh"), "function hadoop_privilege_check { false; }\n")
	write(t, filepath.Join(s.ConfDir, "shellprofile.d/zkfc.sh"), read(profile))
	for _, n := range s.Nodes {
		write(t, filepath.Join(n.ConfDir, "shellprofile.d/zkfc.sh"), read(profile))
		must(t, os.Mkdir(s.host(n), 0o755))
		must(t, os.Symlink(n.ConfDir, filepath.Join(s.host(n), "conf")))
		t.Cleanup(func() {
			if pid := s.pid(n); pid != 0 {
				_ = syscall.Kill(pid, syscall.SIGTERM) // The test failed before it stopped this one.
			}
		})
	}
	return s
}

func (s *site) host(n *lab.Node) string { return filepath.Join(s.home, n.Host) }

func (s *site) pid(n *lab.Node) int {
	pid, _ := strconv.Atoi(read(filepath.Join(s.host(n), "hadoop-"+s.user+"-zkfc.pid")))
	return pid
}

// script prepares one of Apache's scripts on n, or on a client host if n is nil.
func (s *site) script(n *lab.Node, line string) *exec.Cmd {
	words := strings.Fields(line)
	conf, dir := s.ConfDir, s.home
	if n != nil {
		conf, dir = n.ConfDir, s.host(n)
	}
	cmd := exec.Command(filepath.Join(s.home, words[0]), words[1:]...)
	cmd.Env = append([]string{"HADOOP_CONF_DIR=" + conf, "HADOOP_PID_DIR=" + dir, "HADOOP_LOG_DIR=" + dir}, s.env...)
	return cmd
}

// run does not use proc.Run, which would end the daemons that a script leaves.
func (s *site) run(n *lab.Node, line string, wantCode int) string {
	s.Helper()
	cmd := s.script(n, line)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != wantCode {
		s.Fatalf("%s: %v, want exit code %d\n%s", line, err, wantCode, out)
	}
	s.Logf("%s\n%s", line, out)
	return string(out)
}

// waitReady waits until the controller in n's pid file could take over or hand over.
func (s *site) waitReady(n *lab.Node) (report status.Status) {
	s.Helper()
	must(s.T, proc.WaitFor(n.Name+" to be ready", proc.Patience, func() error {
		if err := n.Status(&report); err != nil {
			return err
		}
		if report.GuardPID == s.pid(n) && (report.Ready || report.Serving && report.Peers[0].Ready) {
			return nil
		}
		return fmt.Errorf("the pid file has %d, and the status is %+v", s.pid(n), report)
	}))
	return report
}

func TestApachesScripts(t *testing.T) {
	s := newSite(t)
	s.run(s.Nodes[0], "bin/hdfs zkfc -formatZK -nonInteractive", 0)
	s.run(s.Nodes[0], "bin/hdfs zkfc -formatZK -nonInteractive", 2)
	s.run(nil, "sbin/start-dfs.sh", 0)
	hostname, err := os.Hostname()
	must(t, err)
	for _, n := range s.Nodes {
		s.waitReady(n)
		s.run(n, "bin/hdfs --daemon status zkfc", 0)
		s.run(n, "bin/hdfs --daemon start zkfc", 1)
		logs := filepath.Join(s.host(n), "hadoop-"+s.user+"-zkfc-"+hostname)
		if !strings.Contains(read(logs+".log"), n.ID) || read(logs+".out") == "" {
			t.Fatalf("%s.log or .out is missing", logs)
		}
	}
	first, err := s.WaitActive()
	must(t, err)
	second := first.Peer()
	w := writer.StartTest(t, s.Cluster)
	if out := s.run(nil, "bin/hdfs haadmin -getServiceState "+first.ID, 0); out != "active\n" {
		t.Fatalf("haadmin printed %q", out)
	}
	s.run(nil, "bin/hdfs haadmin --version", 0) // Apache's has no such option.
	s.run(nil, "bin/hdfs haadmin -getServiceState nobody", 255)

	// Holding the daemon up makes the handover outlast HADOOP_STOP_TIMEOUT.
	daemon := s.waitReady(first).DaemonPID
	must(t, syscall.Kill(daemon, syscall.SIGSTOP))
	time.AfterFunc(3*time.Second, func() { _ = syscall.Kill(daemon, syscall.SIGCONT) })
	if out := s.run(first, "bin/hdfs --daemon stop zkfc", 0); out != "" {
		t.Fatalf("stop printed %q", out)
	}
	s.run(first, "bin/hdfs --daemon status zkfc", 3)
	must(t, first.WaitState(lab.Standby))
	w.Require(t, second)

	foreground := s.script(first, "bin/hdfs zkfc")
	var log bytes.Buffer
	foreground.Stderr = &log
	must(t, foreground.Start())
	exited := make(chan error, 1)
	go func() { exited <- foreground.Wait() }()
	s.waitReady(first)

	s.run(nil, "sbin/stop-dfs.sh", 0)
	must(t, <-exited)
	if log.Len() == 0 {
		t.Error("in the foreground the log did not go to stderr")
	}
	for _, n := range s.Nodes {
		s.run(n, "bin/hdfs --daemon status zkfc", 3)
		if n.NameNodeSuspended() || !n.NameNodeRunning() {
			t.Errorf("%s is suspended or gone", n)
		}
	}
}
