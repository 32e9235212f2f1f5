// Package sandbox gives the lab a network and mounts of its own, so that
// partitions and hung mounts never touch the machine's.
package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"zkfc/internal/testkit/proc"
)

// outsideVar carries the identity of the network namespace that was left.
const outsideVar = "ZKFC_LAB_OUTSIDE"

// ErrOutside is returned for what may only be done in the sandbox.
var ErrOutside = errors.New("this needs a network of its own: call lab.EnterSandbox first in TestMain or main")

// Inside reports whether this process runs in the sandbox.
func Inside() bool {
	outside := os.Getenv(outsideVar)
	current, err := os.Readlink("/proc/self/ns/net")
	return err == nil && strings.HasPrefix(outside, "net:") && current != outside
}

// Enter runs this program again in new network, mount and host-name namespaces,
// and in a user namespace unless it is root, and exits with that run's status.
// In the second run it sets the sandbox up and returns.
func Enter() error {
	if Inside() {
		return setUp()
	}
	outside, err := os.Readlink("/proc/self/ns/net")
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), outsideVar+"="+outside, "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS,
		Pdeathsig:  syscall.SIGKILL,
	}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	runtime.LockOSThread() // The parent-death signal follows the thread.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("creating namespaces, which takes root or unprivileged user namespaces: %w", err)
	}
	go func() {
		for sig := range signals {
			_ = cmd.Process.Signal(sig)
		}
	}()
	_ = cmd.Wait()
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}

func setUp() error {
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	// The machine's name may lead to an address that does not exist in here.
	if err := syscall.Sethostname([]byte("localhost")); err != nil {
		return fmt.Errorf("setting the host name: %w", err)
	}
	if err := os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0o644); err != nil {
		return err
	}
	return proc.Run(exec.Command("ip", "link", "set", "lo", "up"), "").Err
}
