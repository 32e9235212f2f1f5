//go:build privileged

package guard_test

import (
	"testing"

	"zkfc/internal/testkit/freezer"
)

// These tests need root: go test -tags privileged.

func TestNoWriteOutlivesTheLeaseInAFreezer(t *testing.T) {
	hierarchies, err := freezer.Mounted()
	if err != nil {
		t.Fatal(err)
	}
	var blows []blow
	for _, hierarchy := range hierarchies {
		for name, whom := range map[string]func(*rig) []int{"controller": (*rig).controller, "everything": (*rig).everything} {
			blows = append(blows, blow{name: name + " frozen in " + hierarchy.String(), holdsUp: true, strike: func(r *rig) func() {
				group, err := hierarchy.Freeze(whom(r)...)
				if err != nil {
					r.Error(err)
				}
				return func() { r.must(group.Thaw()) }
			}})
		}
	}
	playAll(t, blows)
}
