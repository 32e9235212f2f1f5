package guard

import (
	"fmt"
	"slices"
	"time"

	"zkfc/clock"
)

const (
	// fuseAttempts allows for being interrupted, or losing the processor, at a bad moment.
	fuseAttempts = 5
	// maxSpares is twice the renewals that fall into one lease.
	maxSpares = 20
	// coolingTime lets TCP finish with the last byte of a fuse, so that lighting it again does not wait.
	coolingTime = 50 * time.Millisecond
)

// fuseBox uses fuses again once they have burnt down. So a lease can be renewed on a host
// that has run out of descriptors, ports or room for tracking connections.
type fuseBox struct {
	spares []*fuse // Defused, oldest first.
}

// light returns a burning fuse: see [fuse.light].
func (b *fuseBox) light(at clock.Instant, slack time.Duration) (*fuse, error) {
	var err error
	for range fuseAttempts {
		var f *fuse
		if f, err = b.take(); err != nil {
			continue
		}
		if err = f.light(at, slack); err == nil {
			return f, nil
		}
		f.close()
	}
	return nil, fmt.Errorf("setting the guard's kernel timer, which is a TCP socket on 127.0.0.1: %w", err)
}

func (b *fuseBox) take() (*fuse, error) {
	i := slices.IndexFunc(b.spares, func(f *fuse) bool { return clock.Now() > f.at.Add(coolingTime) })
	if i < 0 {
		return newFuse()
	}
	f := b.spares[i]
	b.spares = slices.Delete(b.spares, i, i+1)
	if err := f.reset(); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// putOut reports whether that came too late. A nil fuse has not burnt.
func (b *fuseBox) putOut(f *fuse) (burnt bool) {
	if f == nil {
		return false
	}
	f.defuse()
	burnt = f.burnt()
	if len(b.spares) < maxSpares {
		b.spares = append(b.spares, f)
	} else {
		f.close()
	}
	return burnt
}

func (b *fuseBox) empty() {
	for _, f := range b.spares {
		f.close()
	}
	b.spares = nil
}
