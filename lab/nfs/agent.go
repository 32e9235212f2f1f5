package nfs

import (
	"fmt"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"syscall"

	"zkfc/internal/testkit/proc"
)

const (
	// agentVar holds the address on which this program, run in a guest, takes orders.
	agentVar  = "ZKFC_NFS_AGENT"
	agentPort = "7000"

	// Hadoop and the controller run as a user that every system has.
	userName = "nobody"
	userID   = 65534
)

// Program is something for a guest's unprivileged user to run.
type Program struct {
	Args, Env []string
	Log       string // Its path in the guest.
}

// agent carries out the lab's orders inside a guest.
type agent struct{}

func serveAgent(ip string) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(ip, agentPort))
	if err != nil {
		return err
	}
	if err := rpc.RegisterName("agent", agent{}); err != nil {
		return err
	}
	rpc.Accept(listener)
	return net.ErrClosed
}

// Shell runs a script as root.
func (agent) Shell(script string, output *string) error {
	cmd := exec.Command("/bin/sh", "-ec", script)
	// A file, not a pipe, which the daemons that the script starts would hold open.
	file, err := os.CreateTemp("/run", "output")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	cmd.Stdout, cmd.Stderr = file, file
	failure := cmd.Run()
	text, err := os.ReadFile(file.Name())
	if *output = string(text); failure != nil {
		return fmt.Errorf("%s: %w\n%s", script, failure, text)
	}
	return err
}

// Start runs a program in the background.
func (agent) Start(p Program, pid *int) error {
	log, err := os.OpenFile(p.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(p.Args[0], p.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = p.Env, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: &syscall.Credential{Uid: userID, Gid: userID}}
	if err := cmd.Start(); err != nil {
		return err
	}
	*pid = cmd.Process.Pid
	go func() {
		_ = cmd.Wait()
	}()
	return nil
}

// Exists reports whether a process is there, suspended or not.
func (agent) Exists(pid int, exists *bool) error {
	_, err := proc.ReadStat(pid)
	*exists = err == nil
	return nil
}
