package systemd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// removeScript waits for the end of its input, then removes a cgroup subtree as
// soon as its processes have died, which it gives a minute.
const removeScript = `read -r _
for _ in $(seq 600); do
	find "$0" -depth -type d -delete 2>/dev/null && exit
	sleep 0.1
done
exit 1`

// cgroup is a new child of this process's cgroup in the version 2 hierarchy.
// The version 1 controllers of a machine that has both are left alone.
type cgroup struct {
	path    string
	remover *exec.Cmd
	keep    io.Closer // Closing it, or this process's death, sets the remover off.
}

func newCgroup() (*cgroup, error) {
	parent, err := ownCgroup()
	if err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(parent, "zkfc-lab-")
	if err != nil {
		return nil, fmt.Errorf("making a cgroup, which takes root: %w", err)
	}
	g := &cgroup{path: path, remover: exec.Command("/bin/sh", "-c", removeScript, path)}
	g.remover.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Out of the reach of Ctrl-C.
	if g.keep, err = g.remover.StdinPipe(); err == nil {
		err = g.remover.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return g, nil
}

func (g *cgroup) remove() error {
	_ = g.keep.Close()
	if err := g.remover.Wait(); err != nil {
		return fmt.Errorf("removing %s: %w", g.path, err)
	}
	return nil
}

// ownCgroup uses the machine's mount: a new one would reset the hierarchy's options.
func ownCgroup() (string, error) {
	mounts, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		return "", err
	}
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return "", err
	}
	_, own, _ := strings.Cut("\n"+string(memberships), "\n0::")
	own, _, _ = strings.Cut(own, "\n")
	for line := range strings.Lines(string(mounts)) {
		if fields := strings.Fields(line); fields[2] == "cgroup2" {
			return filepath.Join(fields[1], own), nil
		}
	}
	return "", errors.New("systemd needs cgroup version 2, which /proc/self/mounts does not list")
}
