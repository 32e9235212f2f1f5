// Package hangfs shows a directory through FUSE so that it can be made to hang
// like a hard NFS mount: calls block until it resumes or their caller is killed.
package hangfs

import (
	"fmt"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"zkfc/internal/testkit/proc"
	"zkfc/lab/sandbox"
)

// killPoll is how often an interrupted call checks whether its caller is dying.
const killPoll = 20 * time.Millisecond

// Mount is one view of a directory. It caches nothing.
type Mount struct {
	point string

	mu      sync.Mutex
	resumed chan struct{} // Nil unless hung.
}

// New shows dir at point. It works only in the sandbox, where a mount cannot
// outlive the lab. This process must not itself use files below point.
func New(dir, point string) (*Mount, error) {
	if !sandbox.Inside() {
		return nil, sandbox.ErrOutside
	}
	root, err := fs.NewLoopbackRoot(dir)
	if err != nil {
		return nil, err
	}
	m := &Mount{point: point}
	options := fuse.MountOptions{DirectMountStrict: true, DisableXAttrs: true, DisabledCapabilities: fuse.CAP_PASSTHROUGH}
	files := fs.NewNodeFS(root, &fs.Options{MountOptions: options})
	server, err := fuse.NewServer(gated{files, m}, point, &options)
	if err != nil {
		return nil, fmt.Errorf("mounting %s, which needs access to /dev/fuse: %w", point, err)
	}
	go server.Serve()
	return m, server.WaitMount()
}

// Hang makes calls block.
func (m *Mount) Hang() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.resumed == nil {
		m.resumed = make(chan struct{})
	}
}

// Resume lets blocked calls, and later ones, proceed.
func (m *Mount) Resume() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.resumed != nil {
		close(m.resumed)
		m.resumed = nil
	}
}

// Close detaches the mount. Its server ends with the last user.
func (m *Mount) Close() {
	m.Resume()
	_ = syscall.Unmount(m.point, syscall.MNT_DETACH)
}

// pass waits out a hang, and reports false if the caller was killed meanwhile.
func (m *Mount) pass(interrupted <-chan struct{}, caller uint32) bool {
	m.mu.Lock()
	resumed := m.resumed
	m.mu.Unlock()
	if resumed == nil {
		return true
	}
	select {
	case <-resumed:
		return true
	case <-interrupted: // Any signal does this, and only once.
	}
	for !dying(int(caller)) {
		select {
		case <-resumed:
			return true
		case <-time.After(killPoll):
		}
	}
	return false
}

func dying(thread int) bool {
	const killBit = 1 << (syscall.SIGKILL - 1)
	for _, field := range []string{"SigPnd", "ShdPnd"} {
		text, err := proc.StatusField(thread, field)
		if pending, _ := strconv.ParseUint(text, 16, 64); err != nil || pending&killBit != 0 {
			return true
		}
	}
	return false
}
