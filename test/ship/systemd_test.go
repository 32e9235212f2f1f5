//go:build integration

package ship

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"zkfc/lab"
	"zkfc/lab/proc"
	"zkfc/lab/writer"
)

const unitPath = checkout + "/deploy/systemd/zkfc.service"

func TestSystemdAcceptsTheUnit(t *testing.T) {
	program, err := lab.Binary("zkfc")
	must(t, err)
	unit := filepath.Join(t.TempDir(), "zkfc.service")
	must(t, os.WriteFile(unit, []byte(strings.Replace(read(t, unitPath), "/usr/bin/zkfc", program, 1)), 0o644))
	// It only warns of a key or value that it does not know.
	if out := run(t, ".", "systemd-analyze", "verify", "--man=no", unit); strings.Contains(out, "zkfc.service") {
		t.Error(out)
	}
}

func TestTheUnitNeverKills(t *testing.T) {
	unit := read(t, unitPath)
	for _, line := range []string{"KillMode=control-group", "SendSIGKILL=no", "WatchdogSignal=SIGTERM", "OOMPolicy=continue"} {
		if !strings.Contains(unit, "\n"+line+"\n") {
			t.Errorf("without %s, systemd can end guard and daemon together, which suspends the NameNode", line)
		}
	}
}

// service is a controller that is run as systemd runs the unit.
type service struct {
	*proc.Process
	socket *net.UnixConn
}

func startService(t *testing.T, c *lab.Cluster, n *lab.Node) service {
	program, err := lab.Binary("zkfc")
	must(t, err)
	dir, err := os.MkdirTemp(c.Dir, "")
	must(t, err)
	address := &net.UnixAddr{Net: "unixgram", Name: filepath.Join(dir, "notify")}
	socket, err := net.ListenUnixgram(address.Net, address)
	must(t, err)
	t.Cleanup(func() { socket.Close() })
	raw, err := socket.SyscallConn()
	must(t, err)
	must(t, raw.Control(func(fd uintptr) { must(t, syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_PASSCRED, 1)) }))

	cmd := exec.Command(program)
	cmd.Env = append(c.Env(n.ConfDir), "NOTIFY_SOCKET="+address.Name, "WATCHDOG_USEC=90000000")
	p, err := proc.Start(cmd, n.ControllerLogPath())
	must(t, err)
	t.Cleanup(p.Kill)
	s := service{p, socket}
	s.expect(t, "READY=1")
	must(t, proc.Listening(n.ZKFCAddr)())
	return s
}

// expect reads up to a notice. Like systemd, it heeds the main process alone.
func (s service) expect(t *testing.T, notice string) {
	t.Helper()
	must(t, s.socket.SetReadDeadline(time.Now().Add(proc.Patience)))
	text, control := make([]byte, 256), make([]byte, 256)
	for {
		size, controlSize, _, _, err := s.socket.ReadMsgUnix(text, control)
		if err != nil {
			t.Fatalf("waiting for %s: %v", notice, err)
		}
		messages, err := syscall.ParseSocketControlMessage(control[:controlSize])
		must(t, err)
		sender, err := syscall.ParseUnixCredentials(&messages[0])
		must(t, err)
		if int(sender.Pid) != s.Pid() {
			t.Fatalf("%s came from process %d, not the main one", text[:size], sender.Pid)
		}
		if string(text[:size]) == notice {
			return
		}
	}
}

// stop is KillMode=control-group: every process is asked, and all are waited for.
func (s service) stop(t *testing.T) {
	t.Helper()
	_ = s.SignalGroup(syscall.SIGTERM) // After the guard's death the rest may have gone already.
	must(t, proc.WaitFor("the service to stop", proc.Patience, func() error {
		if len(s.Members()) > 0 {
			return os.ErrExist
		}
		return nil
	}))
}

func TestStopAndRestartAsSystemdDoesThem(t *testing.T) {
	c := lab.StartTest(t, lab.Options{Controller: lab.None})
	must(t, c.Nodes[0].ZKFC(lab.Ours, "", "-formatZK").Err)
	services := map[*lab.Node]service{}
	for _, n := range c.Nodes {
		services[n] = startService(t, c, n)
		services[n].expect(t, "WATCHDOG=1")
		services[n].expect(t, "WATCHDOG=1")
	}
	first, second := pair(t, c)
	w := writer.StartTest(t, c)

	t.Log("a restart hands over")
	services[first].stop(t)
	services[first].expect(t, "STOPPING=1")
	must(t, services[first].Wait())
	services[first] = startService(t, c, first)
	w.Require(t, second)

	t.Log("so does the death of the main process")
	pair(t, c)
	must(t, services[second].Signal(syscall.SIGKILL))
	<-services[second].Done()
	services[second].stop(t)
	w.Require(t, first)
	must(t, second.WaitState(lab.Standby))

	t.Log("the last controller leaves its NameNode serving")
	services[first].stop(t)
	must(t, services[first].Wait())
	w.Require(t, first)
}
