// Package guard stops a NameNode whose lease has run out, whatever has become
// of the controller.
//
// The process that the user starts is the guard. It runs the same binary again
// as its child, the daemon, and restarts it if it dies or hangs. The daemon arms
// the guard with a process and a deadline, and keeps extending the deadline.
// These things then stand between that process and running on too long:
//
//   - At the deadline the guard stops it, and seals it so that no SIGCONT can make it write.
//   - If the guard is stopped by a signal, a kernel timer continues the guard (alarm.go).
//   - If the guard gets no processor, the kernel acts just after the deadline (fuse.go).
//   - If the guard dies, the kernel stops the process at once (tripwire.go), and a
//     third process seals it (sealer.go).
//
// The guard opens no file outside /proc and writes no log, since either could
// block; the daemon reports for it. The binary and the standard streams should
// not be on NFS, where closing them could hold up the guard's exit.
package guard

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
)

const (
	roleVariable = "ZKFC_GUARD_ROLE"
	roleDaemon   = "daemon"
	roleStandIn  = "stand-in"
	roleSealer   = "sealer"
	// guardProcessors leaves the guard one while a child's slow execve holds the other.
	guardProcessors = 2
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
// process group thus reaches the daemon twice. An armed guard replaces a daemon
// that returns, unless it was told to stop; then it suspends the target and exits.
func Supervise(daemon func() int) (int, error) {
	role := os.Getenv(roleVariable)
	os.Unsetenv(roleVariable) // Fence scripts must not inherit it.
	if role != roleDaemon {
		runtime.GOMAXPROCS(guardProcessors)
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
	switch role {
	case roleStandIn:
		return standIn(parent)
	case roleSealer:
		return runSealer(parent)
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

var errNotSupervised = errors.New("guard.Connect must be called once, from the function given to guard.Supervise")
