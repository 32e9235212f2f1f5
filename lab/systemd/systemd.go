// Package systemd runs the machine's systemd as PID 1 of namespaces of its own,
// with only the units that it is given. It needs root.
package systemd

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"zkfc/internal/testkit/proc"
)

// UnitDir is where packages put their units.
const UnitDir = "/usr/lib/systemd/system"

// User is an account without privilege that exists only inside. UID is also the
// id of its group.
const (
	User = "hdfs"
	UID  = 60123
)

//go:embed boot.sh
var bootScript string

// targets are those that ordinary services depend on. Here they start nothing.
var targets = []string{"sysinit", "basic", "multi-user", "network-online", "remote-fs", "shutdown"}

// Options describes a system. It sees the machine's /usr and /etc besides.
type Options struct {
	Dir                string            // For its own files. It must not exist.
	Files              map[string]string // Contents, by path inside. Those in /usr/bin are executable.
	ReadOnly, Writable []string          // Directories of the machine, shown under the same paths.
	// OnHost makes a command run in the network namespace that the system is to use.
	OnHost func(*exec.Cmd) *exec.Cmd
}

// System is a running systemd.
type System struct {
	LogPath string // Of systemd's own messages.

	cgroup  *cgroup
	kmsg    *os.File
	unshare *proc.Process // The parent of systemd, which dies with it.
	pid     string        // Of systemd, as the machine counts.
}

// Boot returns once systemd takes commands.
func Boot(o Options) (*System, error) {
	s := &System{LogPath: filepath.Join(o.Dir, "systemd.log")}
	for _, step := range []func(Options) error{writeFiles, s.collectLog, s.start} {
		if err := step(o); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

func writeFiles(o Options) error {
	files := map[string]string{
		"/etc/passwd":     fmt.Sprintf("root:x:0:0::/:/bin/sh\n%[1]s:x:%[2]d:%[2]d::/tmp:/bin/sh\n", User, UID),
		"/etc/group":      fmt.Sprintf("root:x:0:\n%s:x:%d:\n", User, UID),
		"/etc/machine-id": "",
	}
	for _, target := range targets {
		files[filepath.Join(UnitDir, target+".target")] = "[Unit]\nDescription=" + target + "\n"
	}
	maps.Copy(files, o.Files)
	for inside, content := range files {
		path, mode := filepath.Join(o.Dir, "files", inside), os.FileMode(0o644)
		if filepath.Dir(inside) == "/usr/bin" {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), mode); err != nil {
			return err
		}
	}
	return os.Mkdir(filepath.Join(o.Dir, "root"), 0o755)
}

// collectLog makes the pipe that stands in for /dev/kmsg. Without a journal or
// a terminal, PID 1 logs nowhere else.
func (s *System) collectLog(o Options) error {
	path := filepath.Join(o.Dir, "kmsg")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return fmt.Errorf("making %s: %w", path, err)
	}
	var err error
	if s.kmsg, err = os.OpenFile(path, os.O_RDWR, 0); err != nil {
		return err
	}
	log, err := os.OpenFile(s.LogPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	go func() {
		defer log.Close()
		_, _ = io.Copy(log, s.kmsg) // Until Close.
	}()
	return nil
}

func (s *System) start(o Options) (err error) {
	if s.cgroup, err = newCgroup(); err != nil {
		return err
	}
	group, err := os.Open(s.cgroup.path)
	if err != nil {
		return err
	}
	defer group.Close()
	args := []string{"--pid", "--mount", "--cgroup", "--ipc", "--uts", "--kill-child", "/bin/sh", "-c", bootScript, "boot", o.Dir}
	for _, dir := range o.ReadOnly {
		args = append(args, "ro", dir)
	}
	for _, dir := range o.Writable {
		args = append(args, "rw", dir)
	}
	cmd := o.OnHost(exec.Command("unshare", args...))
	cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(group.Fd())}
	if s.unshare, err = proc.Start(cmd, s.LogPath); err != nil {
		return err
	}
	return s.unshare.WaitReady("systemd", s.booted)
}

func (s *System) booted() error {
	// Only a systemd that is already in its own root makes this cgroup, so no
	// command can reach the machine's.
	pids, err := os.ReadFile(filepath.Join(s.cgroup.path, "init.scope", "cgroup.procs"))
	if err != nil {
		return err
	}
	for pid := range strings.FieldsSeq(string(pids)) {
		status, _ := os.ReadFile(filepath.Join("/proc", pid, "status"))
		if strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", s.unshare.Pid())) {
			s.pid = pid
			return s.Systemctl("is-system-running").Err
		}
	}
	return errors.New("its cgroup does not hold it yet")
}

// Run runs a program inside, as root.
func (s *System) Run(program string, args ...string) proc.Result {
	enter := []string{"--target", s.pid, "--mount", "--pid", "--net", "--ipc", "--uts", "--", program}
	return proc.Run(exec.Command("nsenter", slices.Concat(enter, args)...), "")
}

// Systemctl runs that program inside.
func (s *System) Systemctl(args ...string) proc.Result { return s.Run("systemctl", args...) }

// Property returns one property of a unit, such as MainPID.
func (s *System) Property(unit, name string) (string, error) {
	r := s.Systemctl("show", "--value", "--property", name, unit)
	return strings.TrimSpace(r.Stdout), r.Err
}

// Close kills every process of the system at once and removes its cgroups.
func (s *System) Close() error {
	s.unshare.Kill()
	if s.kmsg != nil {
		_ = s.kmsg.Close()
	}
	if s.cgroup == nil {
		return nil
	}
	return s.cgroup.remove()
}
