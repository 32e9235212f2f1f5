package process

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// sealLimits are the resource limits that make up a seal. With no room in any file, the
// NameNode cannot log an edit, and so exits before it acknowledges one. With no
// descriptors, it cannot open, and thereby empty, a segment that its successor has begun.
var sealLimits = []int{unix.RLIMIT_FSIZE, unix.RLIMIT_NOFILE}

const (
	// haltPatience bounds the wait for stopped threads to leave the processor.
	haltPatience = 10 * time.Millisecond
	haltPoll     = 200 * time.Microsecond
)

// Seal leaves the process unable to write or open a file. Unlike a stop, that outlasts
// SIGCONT, and it lasts whatever becomes of this process. Suspend it first, and
// call AwaitHalt: a NameNode that meets the seal exits.
func (p *Process) Seal() error {
	var err error
	for _, resource := range sealLimits {
		err = errors.Join(err, p.changeSoftLimit(resource, func(unix.Rlimit) uint64 { return 0 }))
	}
	return err
}

// Unseal undoes Seal, whichever process called that. It raises the soft limits to the
// hard ones, which is where a JVM normally has them.
func (p *Process) Unseal() error {
	for _, resource := range sealLimits {
		err := p.changeSoftLimit(resource, func(limit unix.Rlimit) uint64 {
			if limit.Cur == 0 {
				return limit.Max
			}
			return limit.Cur
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Sealed reports whether any part of a seal is in place.
func (p *Process) Sealed() (bool, error) {
	for _, resource := range sealLimits {
		limit, err := p.limit(resource)
		if err != nil || limit.Cur == 0 {
			return err == nil, err
		}
	}
	return false, nil
}

// BeginSealing makes BeingSealed true, for all who share this /proc, until end is called or p is closed.
func (p *Process) BeginSealing() (end func()) {
	_ = p.lock(unix.LOCK_SH) // Sealing must not wait for this.
	return func() { _ = p.lock(unix.LOCK_UN) }
}

// BeingSealed reports that another handle is between BeginSealing and its end.
func (p *Process) BeingSealed() bool {
	defer func() { _ = p.lock(unix.LOCK_UN) }()
	return errors.Is(p.lock(unix.LOCK_EX), unix.EWOULDBLOCK)
}

func (p *Process) lock(how int) error {
	return withFD(p.dir, func(fd int) error { return unix.Flock(fd, how|unix.LOCK_NB) })
}

// AwaitHalt gives the threads of a suspended process a moment to finish the system
// calls that they are in, so that a seal does not fail a write that had begun.
func (p *Process) AwaitHalt() {
	giveUp := time.Now().Add(haltPatience)
	tids, _ := p.threadIDs() // Waiting is a courtesy; safety does not rest on it.
	for _, tid := range tids {
		for time.Now().Before(giveUp) && p.onProcessor(tid) {
			time.Sleep(haltPoll)
		}
	}
}

func (p *Process) onProcessor(tid int) bool {
	t, err := p.thread(tid)
	return err == nil && t.state == 'R'
}

func (p *Process) limit(resource int) (unix.Rlimit, error) {
	var limit unix.Rlimit
	err := p.prlimit(resource, nil, &limit)
	return limit, err
}

func (p *Process) changeSoftLimit(resource int, soft func(unix.Rlimit) uint64) error {
	limit, err := p.limit(resource)
	if err != nil || soft(limit) == limit.Cur {
		return err
	}
	limit.Cur = soft(limit)
	return p.prlimit(resource, &limit, nil)
}

func (p *Process) prlimit(resource int, set, get *unix.Rlimit) error {
	// The call goes by number, so the number must still be this process's.
	if err := p.Signal(0); err != nil {
		return err
	}
	err := unix.Prlimit(p.PID, resource, set, get)
	if errors.Is(err, unix.ESRCH) {
		err = ErrGone
	}
	if err != nil {
		return fmt.Errorf("the resource limits of %v: %w", p.Identity, err)
	}
	return nil
}
