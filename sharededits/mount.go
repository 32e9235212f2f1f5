package sharededits

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// MountInfo describes the mount that holds a directory.
type MountInfo struct {
	Point   string   `json:"point"`
	Type    string   `json:"type"`    // Such as "nfs", "nfs4" or "ext4".
	Source  string   `json:"source"`  // Such as "filer:/export".
	Options []string `json:"options"` // Of the mount and of its file system, such as "hard" and "vers=4.2".
}

// IsNFS reports whether the mount is NFS of any version.
func (m MountInfo) IsNFS() bool { return m.Type == "nfs" || m.Type == "nfs4" }

// HasDelegations reports whether the mount is NFSv4, where a dead host can stall others.
func (m MountInfo) HasDelegations() bool {
	version, _ := m.Option("vers")
	return m.Type == "nfs4" || m.IsNFS() && strings.HasPrefix(version, "4")
}

// cachesByTime reports whether the client tells changes by timestamp alone, so that it
// can miss the second of two within one tick of the server's clock, for good.
func (m MountInfo) cachesByTime() bool { return m.IsNFS() && !m.HasDelegations() }

// CanFence reports whether replacing a file ends another host's writes to it.
// Only NFSv3 has no open state with which the old file would live on.
func (m MountInfo) CanFence() bool { return m.IsNFS() && !m.HasDelegations() }

// Option returns the value of a mount option, and whether the option is set.
func (m MountInfo) Option(name string) (string, bool) {
	for _, option := range m.Options {
		if key, value, _ := strings.Cut(option, "="); key == name {
			return value, true
		}
	}
	return "", false
}

// Mount describes the mount that holds dir. It hangs if the mount does.
func Mount(dir string) (MountInfo, error) {
	path, err := realPath(dir)
	if err != nil {
		return MountInfo{}, err
	}
	table, err := mountinfo.GetMounts(nil)
	if err != nil {
		return MountInfo{}, err
	}
	return findMount(table, path)
}

func realPath(dir string) (string, error) {
	path, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// findMount picks the deepest mount above path, and of equals the last, which covers the others.
func findMount(table []*mountinfo.Info, path string) (MountInfo, error) {
	var best MountInfo
	for _, mount := range table {
		point := mount.Mountpoint
		if !strings.HasPrefix(path+"/", strings.TrimSuffix(point, "/")+"/") || len(point) < len(best.Point) {
			continue
		}
		best = MountInfo{Point: point, Type: mount.FSType, Source: mount.Source}
		for option := range strings.SplitSeq(mount.Options+","+mount.VFSOptions, ",") {
			if !slices.Contains(best.Options, option) {
				best.Options = append(best.Options, option)
			}
		}
	}
	if best.Point == "" {
		return best, fmt.Errorf("no mount in /proc/self/mountinfo holds %s", path)
	}
	return best, nil
}
