package fence

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"zkfc/internal/testkit/proc"
	"zkfc/internal/testkit/sshkey"
)

var nn1 = Target{Nameservice: "ns", NameNodeID: "nn1", Host: "127.0.0.1", Port: 8020}

func mustParse(t *testing.T, text string) *Fencer {
	t.Helper()
	f, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func script(t *testing.T, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "fence.sh")
	if err := os.WriteFile(path, []byte("#!/bin/bash\n"+body+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func logTo(buffer *bytes.Buffer) *slog.Logger { return slog.New(slog.NewTextHandler(buffer, nil)) }

func TestParse(t *testing.T) {
	f := mustParse(t, "\r\n\t sshfence # first\r\n\nsshfence(hdfs:2222)\nsshfence(:22)\n shell(PASS=hunter2 ipmitool -P hunter2 $(x))\nshell(/bin/true)\t")
	want := "[{sshfence false} {sshfence(hdfs:2222) false} {sshfence(:22) false} {shell(ipmitool ...) false} {shell(/bin/true) true}]"
	if got := fmt.Sprint(f.Methods()); got != want || !f.HasReal() || !f.HasNoOp() {
		t.Errorf("got %s\nwant %s", got, want)
	}
	for text, part := range map[string]string{
		" # nothing\n":                    "no fencing method",
		"com.example.Fencer(hunter2)":     "shell(/path/to/script)",
		"powershell(NameNode)":            "Windows",
		"sshfence,shell(/bin/true)":       "one method a line",
		"sshfence\nshell(x hunter2 #1)":   "method 2",
		"shell()":                         "name(argument)",
		"shell":                           "needs a command",
		"shell( )":                        "needs a command",
		"sshfence(hdfs:70000)":            "sshfence(USER:PORT)",
		"sshfence(hdfs),shell(/bin/true)": "alone on its line",
		strings.Repeat("sshfence\n", 33):  "more than 32",
	} {
		_, err := Parse(text)
		wantError(t, err, part)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%v shows a password", err)
		}
	}
}

func TestEffect(t *testing.T) {
	for want, commands := range map[effect][]string{
		provesNothing: {
			`/bin/true`, `/usr/bin/true x`, `true`, `:`, `"true"`, `\true`, `exit 0`, `exit`, `exit 256`, `echo "$target_host"`, `sleep 5`,
			`logger fenced`, `touch /tmp/fenced`, `X=1`, `X=1 true`, `$CMD`, `>/tmp/x`, `date >> /tmp/x`, `/bin/true;`, `unbalanced"`,
			`off || true`, `off||:`, `off; exit 0`, `off; true`, `off || echo failed`, `off | tee log`, `off &`, `! off`, `(off || true)`,
			`{ off; true; }`, `true || off`, `test -f /x && exit 0; off`, `trap "exit 0" EXIT; off`, `exec true; off`, `off() { :; }; off`,
			`if off; then :; fi`, `echo $(off)`, `echo a && echo b`, `ping -c1 $target_host || off`,
			`sudo true`, `sudo -u hdfs /bin/true`, `sudo -nu hdfs true`, `sudo --user hdfs true`, `env A=1 true`, `env`, `timeout -s KILL 5 true`,
			`bash`, `bash -c true`, `bash /bin/true`, `sh -ec 'off || true'`, `bash -o pipefail -c "exit 0"`, `su hdfs -c true`, `eval true`,
			`ssh $target_host`, `ssh -p 22 $target_host true`, `ssh h "pkill java || true"`, `ssh -f h off`, `command -v off`,
			`df`, `python3 -c pass`, `perl -e 1`, `nc -vz $target_host 22`, `echo "a; off"`, `echo $(a $(b); off)`, `> log`, `;`, `true || (a; off)`,
			`sudo -u hdfs $CMD`, `timeout 5 sudo true`, `ssh -p 22 $target_host`, `sh -c 'sudo true'`, `sh -c "echo 'a; off'"`, `timeout 5 nc -z h 22`,
		},
		proves: {
			`/opt/fence.sh`, `/opt/fence.sh $target_host true`, `$HADOOP_HOME/bin/fence.sh`, `ipmitool -H $target_host power off >/dev/null 2>&1`,
			`off && true`, `off && echo done`, `echo start; off`, `off || exit 1`, `off || other`, `echo y | off`, `(cd /opt && ./off)`, `exec off`,
			`sudo -n off`, `sudo -u root off`, `timeout 5 off`, `bash /opt/fence.sh`, `sh -c 'off now'`, `ssh -i key root@$target_host poweroff`,
			`echo off | nc pdu 23`, `{ date; off; } >log`, `PASS='a b' off &>log`, `python3 /opt/fence.py -c x`, `ssh -n h pkill -f NameNode`, `sudo $HADOOP_HOME/fence.sh`,
		},
		fails: {`false`, `/bin/false`, `exit 1`, `echo no; exit 3`, `off,other`},
	} {
		for _, command := range commands {
			f := mustParse(t, "shell("+command+")")
			if f.HasReal() != (want == proves) || f.HasNoOp() != (want == provesNothing) {
				t.Errorf("%s: real %v, no-op %v", command, f.HasReal(), f.HasNoOp())
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("sshfence(a:22)\nshell(sudo -u x ssh -p 1 h 'a || b' && (c; exit 1)) # d")
	f.Fuzz(func(t *testing.T, text string) {
		if fencer, err := Parse(text); err == nil && len(fencer.Methods()) == 0 {
			t.Error("accepted a list of nothing")
		}
	})
}

func TestOrder(t *testing.T) {
	good, bad := "shell("+script(t, "exit 0")+")", "shell("+script(t, "echo no power; exit 3")+")"
	for _, test := range []struct {
		methods  []string
		want     Method
		failures int
	}{
		{[]string{bad, good, bad}, Method{Name: good}, 1},
		{[]string{"shell(true)", good}, Method{Name: good}, 0},
		{[]string{"shell(true)", bad, "shell(:)"}, Method{Name: "shell(true)", NoOp: true}, 1},
		{[]string{"shell(true,true)", good}, Method{Name: good}, 1},
	} {
		result, err := mustParse(t, strings.Join(test.methods, "\n")).Fence(t.Context(), nn1, Options{})
		if err != nil || result.Method != test.want || len(result.Failures) != test.failures {
			t.Errorf("%v gave %+v, %v", test.methods, result, err)
		}
	}
	_, err := mustParse(t, bad).Fence(t.Context(), nn1, Options{})
	wantError(t, err, `exit status 3, after printing "no power"`)
}

func TestEnvironmentAndLog(t *testing.T) {
	target := nn1
	target.Config = map[string]string{
		"dfs.namenode.rpc-address": "${raw}", "ha.zookeeper.auth.ns": "digest:a:hunter2", "x.keystore.password": "hunter3",
		"huge": strings.Repeat("x", maxVariableBytes), "nul": "\x00",
	}
	t.Setenv("HADOOP_CREDSTORE_PASSWORD", "hunter4")
	var log bytes.Buffer
	_, err := mustParse(t, `shell(echo $target_address $target_host $target_port $target_nameserviceid $target_namenodeid; `+
		`env | grep -e rpc.address -e hunter; test $x_keystore_password = hunter3; seq 100000)`).Fence(t.Context(), target, Options{Logger: logTo(&log)})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"127.0.0.1/127.0.0.1:8020 127.0.0.1 8020 ns nn1", "dfs_namenode_rpc_address=${raw}", "dfs_namenode_rpc-address=${raw}",
		"ha_zookeeper_auth_ns=***", "further fencing output",
	} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %q", want)
		}
	}
	if strings.Contains(log.String(), "hunter") || strings.Count(log.String(), "\n") > maxOutputLines+3 {
		t.Errorf("the log is too long or holds a secret:\n%s", &log)
	}
}

func TestManualFailover(t *testing.T) {
	successor := Target{NameNodeID: "nn2", Host: "127.0.0.1"}
	for _, method := range []string{
		`shell(test $target_namenodeid = nn2,test $source_namenodeid$target_namenodeid = nn1)`,
		`shell(test $source_namenodeid$target_namenodeid = nn1nn1)`,
	} {
		if result, err := mustParse(t, method).Fence(t.Context(), nn1, Options{Successor: &successor}); err != nil || !result.NoOp {
			t.Errorf("%s gave %+v, %v", method, result, err)
		}
	}
}

// sleeper is a command that leaves a child behind, and a way to learn the child's id.
func sleeper(t *testing.T) (command string, pid func() int) {
	file := filepath.Join(t.TempDir(), "pid")
	return "sleep 600 & echo $! > " + file, func() (pid int) {
		if err := proc.WaitFor("the child", proc.Patience, func() (err error) {
			text, _ := os.ReadFile(file)
			pid, err = strconv.Atoi(strings.TrimSpace(string(text)))
			return err
		}); err != nil {
			t.Fatal(err)
		}
		return pid
	}
}

func TestCancellingKillsTheGroup(t *testing.T) {
	command, pid := sleeper(t)
	f := mustParse(t, "shell(true)\nshell("+script(t, command+"; wait")+")")
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := f.Fence(ctx, nn1, Options{Timeout: time.Hour})
		ended <- err
	}()
	child := pid()
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if err := proc.WaitFor("the child's end", proc.Patience, func() error {
		if stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", child)); len(stat) > 0 && !bytes.Contains(stat, []byte(") Z ")) {
			return errors.New("it still runs")
		}
		return nil
	}); err != nil {
		t.Error(err)
	}
}

func TestBackgroundChildDoesNotBlock(t *testing.T) {
	command, pid := sleeper(t)
	_, err := mustParse(t, "shell("+script(t, command)+")").Fence(t.Context(), nn1, Options{})
	if err := errors.Join(err, syscall.Kill(pid(), syscall.SIGKILL)); err != nil {
		t.Error(err)
	}
}

func TestTimeoutsNameTheirKeys(t *testing.T) {
	const short = 50 * time.Millisecond
	_, err := mustParse(t, "shell(sleep 600)").Fence(t.Context(), nn1, Options{Timeout: short})
	wantError(t, err, TimeoutKey)

	silent, err := net.Listen("tcp", "127.0.0.1:0")
	key := filepath.Join(t.TempDir(), "key")
	if err := errors.Join(err, sshkey.Write(key)); err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	f := mustParse(t, fmt.Sprintf("sshfence(:%d)", silent.Addr().(*net.TCPAddr).Port))
	_, err = f.Fence(t.Context(), nn1, Options{Timeout: short, SSHKeyFiles: []string{key}})
	wantError(t, err, TimeoutKey)
	_, err = f.Fence(t.Context(), nn1, Options{SSHConnectTimeout: short, SSHKeyFiles: []string{key}})
	wantError(t, err, SSHConnectTimeoutKey)
	_, err = f.Fence(t.Context(), nn1, Options{SSHKeyFiles: []string{key + ".pub"}})
	wantError(t, err, SSHKeyFilesKey)
}

func TestRehearseShell(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "ran")
	good, unexecutable := script(t, "touch "+mark), script(t, "")
	if err := os.Chmod(unexecutable, 0o600); err != nil {
		t.Fatal(err)
	}
	found := mustParse(t, fmt.Sprintf("shell(cd / && %s $(%[1]s))\nshell(true && /no/such)\nshell(%s)\nshell(a,b)\nshell(echo \")", good, unexecutable)).
		Rehearse(t.Context(), nn1, Options{})
	if _, err := os.Stat(mark); err == nil || found[0].Err != nil {
		t.Errorf("the good command was run, or found bad: %v", found[0].Err)
	}
	for i, part := range []string{"/no/such is missing", "not executable", "comma", "not valid bash"} {
		wantError(t, found[i+1].Err, part)
	}
}
