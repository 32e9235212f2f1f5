//go:build integration

package fence_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"zkfc/internal/fence"
	"zkfc/internal/testkit"
	"zkfc/internal/testkit/proc"
	"zkfc/internal/testkit/sshkey"
	"zkfc/lab/sshd"
)

var must = testkit.Must

// startSSH starts a server on which each named tool is replaced by a script.
func startSSH(t *testing.T, tools map[string]string) (*fence.Fencer, fence.Options) {
	t.Helper()
	dir := t.TempDir()
	for name, body := range tools {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+body+"\n"), 0o700))
	}
	server, err := sshd.Start(sshd.Options{Dir: dir, Config: []string{
		fmt.Sprintf(`ForceCommand PATH=%s:$PATH /bin/sh -c "$SSH_ORIGINAL_COMMAND"`, dir),
	}})
	must(t, err)
	t.Cleanup(server.Close)
	f, err := fence.Parse(server.Method())
	must(t, err)
	return f, fence.Options{SSHKeyFiles: []string{"/no/such/key", server.KeyFile}, Timeout: proc.Patience}
}

// idleTarget has a port that this process has claimed, so nothing else can be killed through it.
func idleTarget(t *testing.T) fence.Target {
	t.Helper()
	port, err := proc.FreePort()
	must(t, err)
	return fence.Target{Nameservice: "ns", NameNodeID: "nn1", Host: "127.0.0.1", Port: port}
}

// liveTarget starts a process that is the only holder of a listening socket.
func liveTarget(t *testing.T) (fence.Target, *proc.Process) {
	t.Helper()
	target := idleTarget(t)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(target.Host), Port: target.Port})
	must(t, err)
	defer listener.Close()
	socket, err := listener.File()
	must(t, err)
	defer socket.Close()
	cmd := exec.Command("sleep", "600")
	cmd.ExtraFiles = []*os.File{socket}
	victim, err := proc.Start(cmd, filepath.Join(t.TempDir(), "log"))
	must(t, err)
	t.Cleanup(victim.Kill)
	return target, victim
}

func TestSSHKillsTheListener(t *testing.T) {
	f, options := startSSH(t, nil)
	target, victim := liveTarget(t)
	must(t, f.Rehearse(t.Context(), target, options)[0].Err)
	if !victim.Running() {
		t.Fatal("the rehearsal killed it")
	}
	for range 2 { // The second time there is nothing to kill.
		result, err := f.Fence(t.Context(), target, options)
		if err != nil || result.NoOp {
			t.Fatalf("got %+v, %v", result, err)
		}
		<-victim.Done()
	}

	options.SSHKeyFiles = []string{filepath.Join(t.TempDir(), "other")}
	must(t, sshkey.Write(options.SSHKeyFiles[0]))
	wantError(t, f.Rehearse(t.Context(), target, options)[0].Err, "unable to authenticate")
}

func TestSSHTakesNoFailureForSuccess(t *testing.T) {
	const missing = "exec no-such-program"
	for _, test := range []struct {
		name  string
		tools map[string]string
		live  bool
		want  string
	}{
		{"no fuser", map[string]string{"fuser": missing}, false, "fuser is not installed"},
		{"no nc", map[string]string{"nc": missing}, false, "nc is not installed"},
		{"nc without -z", map[string]string{"nc": "echo usage; exit 2"}, false, "usage"},
		{"another user's process", map[string]string{"fuser": "exit 1", "nc": "exit 1"}, true, "sees no process"},
		{"a forwarded port", map[string]string{"nc": "exit 0"}, false, "sees no process"},
	} {
		t.Run(test.name, func(t *testing.T) {
			f, options := startSSH(t, test.tools)
			target := idleTarget(t)
			if test.live {
				target, _ = liveTarget(t)
			}
			_, err := f.Fence(t.Context(), target, options)
			wantError(t, err, test.want)
			wantError(t, f.Rehearse(t.Context(), target, options)[0].Err, test.want)
		})
	}
}

func TestSSHWaitsForThePortToClose(t *testing.T) {
	f, options := startSSH(t, map[string]string{"fuser": "exit 0"})
	target, _ := liveTarget(t)
	options.Timeout = 2 * time.Second
	_, err := f.Fence(t.Context(), target, options)
	wantError(t, err, fence.TimeoutKey)
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}
