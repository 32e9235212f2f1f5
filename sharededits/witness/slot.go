package witness

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	slotSuffix   = ".slot"
	claimsSuffix = ".generations"

	// rereads allows for reads that overlap the owner's writes.
	rereads = 3
	// keptClaims is how many generations keep their directory.
	keptClaims = 4 * ringBlocks
	// maxClaimAttempts bounds the search for a free generation behind a stale listing.
	maxClaimAttempts = 1000
)

func fileName(node, suffix string) string { return url.QueryEscape(node) + suffix }

// nodeOf is the inverse of fileName for slot files.
func nodeOf(name string) (string, bool) {
	node, err := url.QueryUnescape(strings.TrimSuffix(name, slotSuffix))
	return node, err == nil && fileName(node, slotSuffix) == name
}

// inode identifies a file.
type inode struct{ dev, ino uint64 }

// slot is one node's file, open for reading.
type slot struct {
	node    string
	file    *os.File
	inode   inode
	highest serial // The newest write ever read from this file.
}

// stat asks the server, not the attribute cache. On a directory that also makes
// the NFS client look its entries up again if it has changed.
func stat(path string) (unix.Statx_t, inode, error) {
	var st unix.Statx_t
	const mask = unix.STATX_INO | unix.STATX_NLINK | unix.STATX_MTIME
	if err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_FORCE_SYNC, mask, &st); err != nil {
		return st, inode{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return st, inode{unix.Mkdev(st.Dev_major, st.Dev_minor), st.Ino}, nil
}

func openInode(path string, flags int) (*os.File, inode, error) {
	file, err := os.OpenFile(path, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0o644)
	if err != nil {
		return nil, inode{}, err
	}
	var st unix.Stat_t
	if err = unix.Fstat(int(file.Fd()), &st); err == nil && st.Mode&unix.S_IFMT != unix.S_IFREG {
		err = errors.New("not a regular file")
	}
	if err != nil {
		file.Close()
		return nil, inode{}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return file, inode{st.Dev, st.Ino}, nil
}

// checkLinked fails if the slot's name no longer leads to the open file. NFSv4 and
// local file systems go on serving a deleted file that nobody else can see.
func (s *slot) checkLinked() error {
	st, now, err := stat(s.file.Name())
	if err == nil && (now != s.inode || st.Nlink == 0) {
		return fmt.Errorf("%s was deleted or replaced", s.file.Name())
	}
	return err
}

// read reads the ring through buf, which is aligned for O_DIRECT.
func (s *slot) read(buf []byte) (found ring, err error) {
	for range rereads {
		// One call only: after a short read, the next would be unaligned.
		n, err := unix.Pread(int(s.file.Fd()), buf, 0)
		if err != nil {
			return ring{}, &fs.PathError{Op: "read", Path: s.file.Name(), Err: err}
		}
		clear(buf[n:])
		found = decodeRing(s.node, buf)
		if found.err == nil && found.newest.before(s.highest) {
			found.err = fmt.Errorf("write %d of generation %d has vanished", s.highest.counter, s.highest.generation)
		}
		if found.err == nil {
			s.highest = found.newest.serial
			return found, nil
		}
	}
	found.err = fmt.Errorf("%s: %w; the next write by %q heals it", s.file.Name(), found.err, s.node)
	return found, nil
}

// claimGeneration returns a generation higher than above that no other writer has.
// It uses mkdir because O_EXCL can give two winners on NFSv3.
func claimGeneration(dir string, above uint64) (uint64, error) {
	if err := makeDir(dir); err != nil {
		return 0, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return 0, err
	}
	var claimed []uint64
	for _, entry := range entries {
		if generation, err := strconv.ParseUint(entry.Name(), 10, 63); err == nil {
			claimed = append(claimed, generation)
			above = max(above, generation)
		}
	}
	path := func(generation uint64) string { return filepath.Join(dir, strconv.FormatUint(generation, 10)) }
	for generation := above + 1; generation <= above+maxClaimAttempts; generation++ {
		if err := os.Mkdir(path(generation), 0o755); errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return 0, err
		}
		for _, old := range claimed {
			if old+keptClaims < generation {
				_ = os.Remove(path(old)) // Only tidiness; the next claim tries again.
			}
		}
		return generation, nil
	}
	return 0, fmt.Errorf("%s: no free generation among the %d after %d", dir, maxClaimAttempts, above)
}

// makeDir never creates parents: a missing one means that the mount is gone.
func makeDir(path string) error {
	if err := os.Mkdir(path, 0o755); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
