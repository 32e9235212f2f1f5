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
