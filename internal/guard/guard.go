// Package guard stops a NameNode whose lease has run out, whatever has become
// of the controller.
//
// The process that the user starts is the guard. It runs the same binary again
// as its child, the daemon, and restarts it if it dies or hangs. The daemon arms
// the guard with a process and a deadline, and keeps extending the deadline.
// Three things then stand between that process and running on too long:
//
//   - at the deadline the guard sends it SIGSTOP;
//   - if the guard dies, the kernel sends it SIGSTOP, through a pipe that only the guard holds;
//   - if the guard stalls, a kernel timer kills the guard at the deadline plus a grace.
//
// The guard opens no file outside /proc and writes no log, since either could
// block; the daemon reports for it. The binary and the standard streams should
// not be on NFS, where closing them could hold up the guard's exit.
package guard

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	roleVariable = "ZKFC_GUARD_ROLE"
	roleDaemon   = "daemon"
	roleStandIn  = "stand-in"
	parentFD     = 3 // A child's end of the socket pair.
	// guardGCPercent keeps the heap near what is live, rather than at the runtime's 4 MiB floor.
	guardGCPercent = 20
)

// Supervise is the rest of main: the caller exits with the code that it returns.
// In the process that the user started, it becomes the guard. In the guard's
// child, which has the same arguments, it calls daemon, which calls Connect and
// must return its exit code rather than exit. Everything before Supervise runs
// in both, so call it before reading files or opening sockets.
//
// The guard forwards SIGTERM, SIGINT and SIGHUP. A signal sent to the whole
// process group thus reaches the daemon twice. If the daemon returns while the
// guard is armed, the target is suspended at once.
func Supervise(daemon func() int) (int, error) {
	role := os.Getenv(roleVariable)
	os.Unsetenv(roleVariable) // Fence scripts must not inherit it.
	if role != roleDaemon {
		runtime.GOMAXPROCS(1)
		debug.SetGCPercent(guardGCPercent)
	}
	if role == "" {
		return supervise()
	}
	_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0) // Or top would call it "exe".
	parent, err := newLink(os.NewFile(parentFD, "guard socket"))
	if err != nil {
		return 1, fmt.Errorf("%s is set, but no guard started this process: %w", roleVariable, err)
	}
	if role == roleStandIn {
		return standIn(parent)
	}
	return runDaemon(parent, daemon), nil
}

// thisDaemon joins Supervise to Connect, in the daemon.
var thisDaemon struct {
	guard  *link
	hello  message
	client *Client
}

// Kept returns what an earlier daemon of this guard last gave to [Client.Keep], or nil.
func Kept() []byte { return thisDaemon.hello.Kept }

func runDaemon(guard *link, daemon func() int) int {
	thisDaemon.guard, thisDaemon.hello = guard, <-guard.in
	code := daemon()
	if thisDaemon.client != nil {
		guard = thisDaemon.client.stop()
	}
	if guard != nil {
		guard.send(message{Op: opGoodbye})
		guard.flush()
	}
	return code
}

// spawn runs this very binary again, even if an upgrade has replaced its file.
func spawn(role string, greeting *message) (*exec.Cmd, *link, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("starting the %s: %w", role, err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "guard socket")
	defer theirs.Close()
	child, err := newLink(os.NewFile(uintptr(fds[0]), "guard socket"))
	if err != nil {
		return nil, nil, fmt.Errorf("starting the %s: %w", role, err)
	}
	if greeting != nil {
		child.send(*greeting)
	}
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "NOTIFY_SOCKET=") })
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: os.Args, Env: append(env, roleVariable+"="+role),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, ExtraFiles: []*os.File{theirs},
	}
	if err := cmd.Start(); err != nil {
		child.close()
		return nil, nil, fmt.Errorf("starting the %s: %w", role, err)
	}
	return cmd, child, nil
}

var errNotSupervised = errors.New("guard.Connect must be called once, from the function given to guard.Supervise")
