package ensemble

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"zkfc/internal/testkit/proc"
	"zkfc/lab/hadoop"
)

const askTimeout = 2 * time.Second

// Server is one ZooKeeper process.
type Server struct {
	ID         int
	Addr       string
	SecureAddr string // Set with Options.SecurePort.
	Dir        string

	dist    *hadoop.Dist
	config  []string
	process *proc.Process
}

// LogPath is the server's log file.
func (s *Server) LogPath() string { return filepath.Join(s.Dir, "zookeeper.log") }

func (s *Server) dataDir() string { return filepath.Join(s.Dir, "data") }

// Start launches the server unless it is running. It does not wait, since a
// server cannot serve without its quorum: see Ensemble.WaitServing.
func (s *Server) Start() error {
	if s.process.Running() {
		return nil
	}
	if err := os.MkdirAll(s.dataDir(), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(s.dataDir(), "myid"), []byte(strconv.Itoa(s.ID)), 0o644); err != nil {
		return err
	}
	cfg := filepath.Join(s.Dir, "zoo.cfg")
	if err := os.WriteFile(cfg, []byte("dataDir="+s.dataDir()+"\n"+strings.Join(s.config, "\n")+"\n"), 0o644); err != nil {
		return err
	}
	if err := hadoop.WriteLog4j(s.Dir, "INFO"); err != nil {
		return err
	}
	var err error
	s.process, err = proc.Start(s.dist.WithFlags("-Dzookeeper.jmx.log4j.disable=true").Command(s.Dir, hadoop.ZooKeeper, cfg), s.LogPath())
	return err
}

// Stop kills the server and keeps its data.
func (s *Server) Stop() {
	s.process.Kill()
	s.process = nil
}

// Freeze suspends the server, leaving its sockets open.
func (s *Server) Freeze() error { return s.signal(syscall.SIGSTOP) }

// Thaw resumes a frozen server.
func (s *Server) Thaw() error { return s.signal(syscall.SIGCONT) }

func (s *Server) signal(sig syscall.Signal) error {
	if !s.process.Running() {
		return fmt.Errorf("ZooKeeper %d is not running", s.ID)
	}
	return s.process.Signal(sig)
}

// Wipe stops the server and deletes its data.
func (s *Server) Wipe() error {
	s.Stop()
	return os.RemoveAll(s.dataDir())
}

// Ask sends one of ZooKeeper's four-letter commands and returns the answer.
func (s *Server) Ask(word string) (string, error) {
	conn, err := net.DialTimeout("tcp", s.Addr, askTimeout)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(askTimeout)); err != nil {
		return "", err
	}
	if _, err := io.WriteString(conn, word); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(conn)
	return string(answer), err
}

// Mode is "leader", "follower" or "standalone"; a server out of quorum gives an error.
func (s *Server) Mode() (string, error) {
	answer, err := s.Ask("srvr")
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(answer) {
		if mode, ok := strings.CutPrefix(line, "Mode: "); ok {
			return strings.TrimSpace(mode), nil
		}
	}
	return "", fmt.Errorf("ZooKeeper %d answers %q", s.ID, answer)
}
