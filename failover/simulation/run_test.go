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

func TestSeedsThatOnceFailed(t *testing.T) {
	for seed, what := range map[uint64]string{
		123905: "a holder whose new bid went unanswered did not see a successor in the slots",
		249633: "a late refusal from an exited NameNode was taken for the answer of the next",
		302808: "a planned bid barred a holder that it had not yet seen, and was then given up",
		305487: "a holder missed a successor that had come and gone between two readings",
		912590: "a second restart of the daemon forgot an earlier term's unanswered promotion",
	} {
		if violation := Run(seed, nil); violation != nil {
			t.Errorf("seed %d (%s): %v", seed, what, violation)
		}
	}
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
