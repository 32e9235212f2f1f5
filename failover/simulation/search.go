package simulation

import (
	"crypto/sha256"
	"encoding/hex"
	"runtime"
	"sync"
	"sync/atomic"
)

// Search plays count seeds, starting at from, on every processor. It passes each
// violation to found, one at a time, and stops early if found returns false.
func Search(from, count uint64, found func(seed uint64, violation *Violation) bool) {
	var taken atomic.Uint64
	var reporting sync.Mutex
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < count; i = taken.Add(1) - 1 {
				if violation := Run(from+i, nil); violation != nil {
					reporting.Lock()
					if !found(from+i, violation) {
						taken.Store(count)
					}
					reporting.Unlock()
				}
			}
		})
	}
	workers.Wait()
}

// Hash digests the traces of count seeds, starting at from. A change that leaves it
// as it was has changed no event, sentence or action in any of those runs.
func Hash(from, count uint64) string {
	digest := sha256.New()
	for i := range count {
		_ = Run(from+i, digest)
	}
	return hex.EncodeToString(digest.Sum(nil)[:8])
}
