// Package sshd runs a real OpenSSH server on loopback, which lets the current
// user log in with a key made for the occasion.
package sshd

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"zkfc/internal/testkit/proc"
	"zkfc/internal/testkit/sshkey"
)

// Options describes a server. Only Dir is required.
type Options struct {
	Dir    string   // For keys, configuration and the log.
	Host   string   // The address to listen on; default 127.0.0.1.
	Config []string // More lines for sshd_config, which win over the defaults.
}

// Server is a running sshd.
type Server struct {
	Host    string
	Port    int
	User    string
	KeyFile string // The private key that it accepts.

	process *proc.Process
}

// Start returns once the server accepts connections.
func Start(o Options) (*Server, error) {
	binary, err := findBinary()
	if err != nil {
		return nil, err
	}
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	s := &Server{Host: o.Host, User: me.Username, KeyFile: filepath.Join(o.Dir, "client_key")}
	if s.Host == "" {
		s.Host = "127.0.0.1"
	}
	if s.Port, err = proc.FreePort(); err != nil {
		return nil, err
	}
	config, err := s.configure(o)
	if err != nil {
		return nil, err
	}
	if s.process, err = proc.Start(exec.Command(binary, "-D", "-e", "-f", config), filepath.Join(o.Dir, "sshd.log")); err != nil {
		return nil, err
	}
	if err := s.process.WaitReady("sshd", proc.Listening(s.Addr())); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Addr is the server's host:port.
func (s *Server) Addr() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.Port)) }

// Method is the line for dfs.ha.fencing.methods that fences through this server.
func (s *Server) Method() string { return fmt.Sprintf("sshfence(%s:%d)", s.User, s.Port) }

// Close ends the server.
func (s *Server) Close() { s.process.Kill() }

func findBinary() (string, error) {
	for _, name := range []string{"/usr/sbin/sshd", "sshd"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("sshd is not installed; it comes with the package openssh-server")
}

func (s *Server) configure(o Options) (string, error) {
	dirs := []string{o.Dir}
	if os.Geteuid() == 0 {
		dirs = append(dirs, "/run/sshd") // Root's sshd insists on it, and only its service makes it.
	}
	for _, dir := range dirs {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return "", err
		}
	}
	hostKey := filepath.Join(o.Dir, "host_key")
	if err := errors.Join(sshkey.Write(hostKey), sshkey.Write(s.KeyFile)); err != nil {
		return "", err
	}
	text := strings.Join(o.Config, "\n") + fmt.Sprintf(`
ListenAddress %s
HostKey %q
AuthorizedKeysFile %q
AllowUsers %s
AuthenticationMethods publickey
DisableForwarding yes
PermitUserRC no
StrictModes no
UsePAM no
UseDNS no
PidFile none
`, s.Addr(), hostKey, s.KeyFile+".pub", s.User)
	path := filepath.Join(o.Dir, "sshd_config")
	return path, os.WriteFile(path, []byte(text), 0o600)
}
