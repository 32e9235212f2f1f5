package fence

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"zkfc/internal/wait"
)

const (
	defaultSSHPort = 22
	// exitPoll is the pace of asking whether a killed process has let go of its port.
	exitPoll = 20 * time.Millisecond

	statusNotFound = 127
)

// sshFence logs in to the target's host and kills whatever listens on its service port.
type sshFence struct {
	user string // Empty means ours.
	port int
}

func (s sshFence) fence(ctx context.Context, target Target, options Options) error {
	host, err := s.login(ctx, target, options)
	if err != nil {
		return err
	}
	defer host.close()
	killed, err := host.ask("fuser", "-v", "-k", "-n", "tcp", strconv.Itoa(target.Port))
	if err != nil {
		return err
	}
	if !killed {
		return host.confirmAbsent(target)
	}
	// fuser also exits 0 if it found the process and could not kill it.
	for {
		if listening, err := host.listens(target.Port); err != nil || !listening {
			return err
		}
		if !wait.For(ctx, exitPoll, nil) {
			return fmt.Errorf("port %d is still open after fuser -k: %w", target.Port, context.Cause(ctx))
		}
	}
}

func (s sshFence) rehearse(ctx context.Context, target Target, options Options) error {
	host, err := s.login(ctx, target, options)
	if err != nil {
		return err
	}
	defer host.close()
	visible, err := host.ask("fuser", "-n", "tcp", strconv.Itoa(target.Port))
	if err != nil {
		return err
	}
	if !visible {
		return host.confirmAbsent(target)
	}
	// It will be needed on the day that the NameNode is already dead.
	found, err := host.ask("sh", "-c", "command -v nc || exit 1")
	if err == nil && !found {
		return host.lacks("nc")
	}
	return err
}

// remote is a login on the target's host, which ends with ctx.
type remote struct {
	ctx    context.Context
	name   string // user@host:port
	client *ssh.Client
	output *output
	close  func()
}

func (s sshFence) login(ctx context.Context, target Target, options Options) (*remote, error) {
	config, err := s.clientConfig(options)
	if err != nil {
		return nil, err
	}
	address := net.JoinHostPort(target.Host, strconv.Itoa(s.port))
	name := config.User + "@" + address
	connecting, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(options.SSHConnectTimeout, func() {
		cancel(fmt.Errorf("no login after %v (%s)", options.SSHConnectTimeout, SSHConnectTimeoutKey))
	}).Stop()

	socket, err := options.Resolver.DialContext(connecting, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("ssh %s: %w", name, causeOr(connecting, err))
	}
	// The library has no deadlines of its own: only closing the socket frees it from a frozen peer.
	hangUp := func() { _ = socket.Close() }
	stop := context.AfterFunc(connecting, hangUp)
	conn, channels, requests, err := ssh.NewClientConn(socket, address, config)
	if !stop() || err != nil {
		hangUp()
		return nil, fmt.Errorf("ssh %s: %w", name, causeOr(connecting, err))
	}
	stop = context.AfterFunc(ctx, hangUp)
	return &remote{
		ctx: ctx, name: name, client: ssh.NewClient(conn, channels, requests),
		output: newOutput(options.Logger, nil), close: func() { stop(); hangUp() },
	}, nil
}

func (s sshFence) clientConfig(options Options) (*ssh.ClientConfig, error) {
	login := s.user
	if login == "" {
		me, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("cannot tell whom to log in as; write sshfence(USER): %w", err)
		}
		login = me.Username
	}
	var signers []ssh.Signer
	problems := []error{fmt.Errorf("%s names no usable key", SSHKeyFilesKey)}
	for _, file := range options.SSHKeyFiles {
		signer, err := readKey(file)
		if err != nil {
			options.Logger.Warn("skipping an ssh key", "error", err)
			problems = append(problems, err)
			continue
		}
		signers = append(signers, signer)
	}
	if len(signers) == 0 {
		return nil, oneLine(problems)
	}
	// Hadoop checks no host key, so no cluster has a list of them for fencing.
	return &ssh.ClientConfig{User: login, Auth: []ssh.AuthMethod{ssh.PublicKeys(signers...)}, HostKeyCallback: ssh.InsecureIgnoreHostKey()}, nil
}

func readKey(file string) (ssh.Signer, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return signer, nil
}

// ask runs a program that answers yes with exit status 0 and no with 1. All else is an error.
func (r *remote) ask(program string, args ...string) (bool, error) {
	session, err := r.client.NewSession()
	if err != nil {
		return false, fmt.Errorf("ssh %s: %w", r.name, causeOr(r.ctx, err))
	}
	defer session.Close()
	session.Stdout, session.Stderr = r.output, r.output
	// A login shell that fails by itself, such as nologin or csh, exits 1 as well.
	// So sh runs the program, and moves a true "no" to a status of its own.
	const statusNo = 71
	script := fmt.Sprintf(`PATH=$PATH:/sbin:/usr/sbin; "$@"; s=$?; [ $s = 1 ] && s=%d; exit $s`, statusNo)
	err = session.Run(quote(append([]string{"/bin/sh", "-c", script, "sh", program}, args...)))
	r.output.flush()
	if err == nil {
		return true, nil
	}
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		switch exit.ExitStatus() {
		case statusNo:
			return false, nil
		case statusNotFound:
			return false, r.lacks(program)
		}
	}
	return false, fmt.Errorf("ssh %s %s: %w", r.name, program, causeOr(r.ctx, r.output.explain(err)))
}

func (r *remote) lacks(program string) error {
	return fmt.Errorf("ssh %s: %s is not installed there", r.name, program)
}

// listens looks port up in the kernel's socket tables, which show every user's sockets.
func (r *remote) listens(port int) (bool, error) {
	const search = `tables=/proc/net/tcp; [ -e /proc/net/tcp6 ] && tables="$tables /proc/net/tcp6"; grep -q "$1" $tables`
	return r.ask("sh", "-c", search, "sh", fmt.Sprintf(":%04X 0*:0000 0A ", port))
}

// confirmAbsent checks that fuser found nothing because there is nothing. The tables
// miss a NameNode in a container, and nc fails for a bad name too, so both must agree.
func (r *remote) confirmAbsent(target Target) error {
	present, err := r.listens(target.Port)
	if err == nil && !present {
		present, err = r.ask("nc", "-z", target.Host, strconv.Itoa(target.Port))
	}
	if present {
		return fmt.Errorf("ssh %s: port %d is open but fuser sees no process on it; log in as the NameNode's user, with sshfence(USER)", r.name, target.Port)
	}
	return err
}

// quote makes one command line of words, for any login shell.
func quote(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
