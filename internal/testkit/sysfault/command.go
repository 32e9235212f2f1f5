package sysfault

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"
)

// planVariable makes any program that links this package install a filter and become another program.
const planVariable = "ZKFC_LAB_SYSFAULT"

// plan tells that first step what to do.
type plan struct {
	Numbers []int
	Socket  string // Where to hand the filter's descriptor.
	Program string
	Args    []string
}

// Wrap changes cmd so that calls with these numbers, by its process and all its
// descendants, go to policy. The process keeps its pid. Its own execve is the first that policy can see.
func Wrap(cmd *exec.Cmd, numbers []int, policy Policy) error {
	// A path works across network namespaces. Any user may connect, since cmd may run as another.
	address := &net.UnixAddr{Net: "unix", Name: filepath.Join(os.TempDir(), "sysfault-"+rand.Text())}
	server, err := net.ListenUnix(address.Net, address)
	if err != nil {
		return err
	}
	text, err := json.Marshal(plan{numbers, address.Name, cmd.Path, cmd.Args})
	if err == nil {
		err = os.Chmod(address.Name, 0o666)
	}
	if err == nil && cmd.Path != "/proc/self/exe" { // That path serves a user who may not follow the real one.
		cmd.Path, err = os.Executable()
	}
	if err != nil {
		server.Close()
		return err
	}
	cmd.Env, cmd.Args = append(cmd.Environ(), planVariable+"="+string(text)), []string{cmd.Path}
	go func() {
		listener, err := receiveDescriptor(server)
		server.Close()
		if err == nil { // Otherwise the process has died, or its calls now fail with ENOSYS.
			serve(listener, policy)
		}
	}()
	return nil
}

func receiveDescriptor(server *net.UnixListener) (int, error) {
	conn, err := server.AcceptUnix()
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return 0, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return 0, fmt.Errorf("no descriptor was sent: %w", err)
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, err
	}
	return fds[0], nil
}

func init() {
	if text, wrapped := os.LookupEnv(planVariable); wrapped {
		fmt.Fprintln(os.Stderr, "sysfault:", becomeProgram(text))
		os.Exit(1)
	}
}

// becomeProgram returns only if it fails.
func becomeProgram(text string) error {
	var p plan
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		return err
	}
	os.Unsetenv(planVariable)
	// Connected first: once the filter is on, a filtered call would wait for an answer that nobody can give yet.
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if err := unix.Connect(socket, &unix.SockaddrUnix{Name: p.Socket}); err != nil {
		return err
	}
	runtime.LockOSThread()
	listener, err := installFilter(p.Numbers)
	if err != nil {
		return err
	}
	if err := unix.Sendmsg(socket, []byte{0}, unix.UnixRights(listener), nil, 0); err != nil {
		return err
	}
	return unix.Exec(p.Program, p.Args, os.Environ())
}
