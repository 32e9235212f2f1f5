package process

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/moby/sys/mountinfo"
)

// cgroupMount is a visible part of a hierarchy that can freeze processes.
type cgroupMount struct {
	root, dir string // The cgroup root appears at dir.
	v2        bool
}

var freezerMounts = sync.OnceValue(func() (mounts []cgroupMount) {
	table, _ := mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup", "cgroup2"))
	for _, mount := range table {
		v2 := mount.FSType == "cgroup2"
		if v2 || namesFreezer(mount.VFSOptions) {
			mounts = append(mounts, cgroupMount{root: mount.Root, dir: mount.Mountpoint, v2: v2})
		}
	}
	return mounts
})

func namesFreezer(list string) bool { return slices.Contains(strings.Split(list, ","), "freezer") }

// frozen cannot see a cgroup outside our mounts, such as another container's.
func (p *Process) frozen() bool {
	text, _ := p.read("cgroup")
	for line := range strings.Lines(string(text)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) != 3 {
			continue
		}
		v2 := fields[1] == ""
		if !v2 && !namesFreezer(fields[1]) {
			continue
		}
		for _, mount := range freezerMounts() {
			if mount.v2 == v2 && mount.frozen(fields[2]) {
				return true
			}
		}
	}
	return false
}

func (m cgroupMount) frozen(cgroup string) bool {
	below, err := filepath.Rel(m.root, cgroup)
	if err != nil || cgroup == "/" || strings.HasPrefix(cgroup, "/..") || !filepath.IsLocal(below) {
		return false
	}
	holds := func(file, word string) bool {
		text, _ := os.ReadFile(filepath.Join(m.dir, below, file))
		return strings.Contains(string(text), word)
	}
	// A freeze that one blocked thread keeps from completing has stopped all the others.
	if m.v2 {
		return holds("cgroup.events", "frozen 1") || holds("cgroup.freeze", "1")
	}
	return holds("freezer.state", "FR") // FROZEN or FREEZING.
}
