package simulation

import (
	"bytes"
	"testing"
)

func TestRandomRunsKeepThePromises(t *testing.T) {
	Search(1, 5000, func(seed uint64, violation *Violation) bool {
		t.Errorf("%v\nreplay: go run ./failover/simulation/cmd/simulate -seed %d -trace", violation, seed)
		return false
	})
}

func TestASeedFixesTheWholeRun(t *testing.T) {
	var previous string
	for seed := range uint64(30) {
		var first, second bytes.Buffer
		_, _ = Run(seed, &first), Run(seed, &second)
		if first.String() != second.String() {
			t.Fatalf("seed %d gave two different runs", seed)
		}
		if first.String() == previous {
			t.Fatalf("seed %d gave the same run as the one before", seed)
		}
		previous = first.String()
	}
}

func TestTheHashFollowsTheTraces(t *testing.T) {
	first, again, other := Hash(1, 3), Hash(1, 3), Hash(2, 3)
	if first != again || first == other {
		t.Errorf("the same seeds gave %s and %s, and others gave %s", first, again, other)
	}
}
