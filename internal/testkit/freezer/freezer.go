// Package freezer pauses processes as docker pause does: in a cgroup, where no signal reaches them. It needs root.
package freezer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"

	"zkfc/internal/testkit/proc"
)

// Hierarchy is a mounted tree of cgroups that can freeze. Under version 1 a frozen
// process does not even act on SIGKILL.
type Hierarchy struct {
	Version int
	own     string // The directory of this process's cgroup.
}

func (h Hierarchy) String() string { return "cgroup v" + strconv.Itoa(h.Version) }

// Mounted lists this machine's hierarchies, and fails if there is none.
func Mounted() ([]Hierarchy, error) {
	mounts, err := mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup", "cgroup2"))
	if err != nil {
		return nil, err
	}
	cgroups, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var found []Hierarchy
	for _, mount := range mounts {
		version, prefix := 2, "0::"
		if mount.FSType == "cgroup" {
			version, prefix = 1, ":freezer:"
		}
		if version == 1 && !slices.Contains(strings.Split(mount.VFSOptions, ","), "freezer") {
			continue
		}
		_, rest, _ := strings.Cut(string(cgroups), prefix)
		own, _, _ := strings.Cut(rest, "\n")
		found = append(found, Hierarchy{version, filepath.Join(mount.Mountpoint, strings.TrimPrefix(own, mount.Root))})
	}
	if len(found) == 0 {
		return nil, errors.New("no cgroup hierarchy with a freezer is mounted")
	}
	return found, nil
}

// Group is a frozen cgroup.
type Group struct {
	Hierarchy
	dir string
}

// Freeze moves the processes to a new cgroup and freezes it. It does not wait for those in a system call.
func (h Hierarchy) Freeze(pids ...int) (*Group, error) {
	dir, err := os.MkdirTemp(h.own, "zkfc-lab-")
	if err != nil {
		return nil, fmt.Errorf("making a cgroup, which takes root: %w", err)
	}
	g := &Group{h, dir}
	for _, pid := range pids {
		err = errors.Join(err, move(strconv.Itoa(pid), dir))
	}
	if err == nil {
		err = g.setFrozen("FROZEN", "1")
	}
	if err != nil {
		return nil, errors.Join(err, g.Thaw())
	}
	return g, nil
}

// Thaw lets the processes run again, and removes the cgroup. A nil or thawed Group is left alone.
func (g *Group) Thaw() error {
	if g == nil || g.dir == "" {
		return nil
	}
	if err := g.setFrozen("THAWED", "0"); err != nil {
		return err
	}
	defer func() { g.dir = "" }()
	return proc.WaitFor("the cgroup to empty", proc.Patience, func() error {
		members, err := os.ReadFile(filepath.Join(g.dir, "cgroup.procs"))
		for pid := range strings.FieldsSeq(string(members)) {
			err = errors.Join(err, move(pid, g.own))
		}
		return errors.Join(err, os.Remove(g.dir))
	})
}

func (g *Group) setFrozen(v1, v2 string) error {
	if g.Version == 1 {
		return os.WriteFile(filepath.Join(g.dir, "freezer.state"), []byte(v1), 0)
	}
	return os.WriteFile(filepath.Join(g.dir, "cgroup.freeze"), []byte(v2), 0)
}

func move(pid, dir string) error {
	if err := os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte(pid), 0); !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}
