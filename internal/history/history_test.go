package history

import (
	"strings"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/status"
)

func entry(second int64, result failover.Result, sentence string) status.Entry {
	return status.Entry{Time: time.Unix(second, 0), Node: "nn1",
		Result: result, Reason: failover.Reason{Code: failover.CodeNoProof, Sentence: sentence}}
}

func TestMergeOrdersAndIgnoresRepeatedWrites(t *testing.T) {
	first, second := entry(1, failover.Promoted, ""), entry(2, failover.SteppedDown, "")
	got := Merge([]status.Entry{second}, []status.Entry{first, second, first})
	if len(got) != 2 || got[0].Result != failover.Promoted {
		t.Fatalf("got %+v", got)
	}
}

func TestMergeDropsTheOldestPastEitherLimit(t *testing.T) {
	for _, size := range []int{1, 5000} {
		var added []status.Entry
		for second := range int64(2 * MaxEntries) {
			added = append(added, entry(second, failover.Promoted, strings.Repeat("x", size)))
		}
		got := Merge(nil, added)
		if len(got) > MaxEntries || len(failover.Encode(got)) > MaxBytes || got[len(got)-1].Time.Unix() != 2*MaxEntries-1 {
			t.Errorf("sentences of %d bytes: kept %d entries in %d bytes", size, len(got), len(failover.Encode(got)))
		}
	}
}

func TestFoldCountsRepeatsUntilSomethingElseHappens(t *testing.T) {
	var known []status.Entry
	for second, result := range []failover.Result{failover.Blocked, failover.Blocked, failover.Blocked, failover.Promoted, failover.Blocked} {
		known = Merge(known, []status.Entry{Fold(known, entry(int64(second), result, ""))})
	}
	if len(known) != 3 || known[0].Repeats != 2 || known[0].Until.Unix() != 2 || known[2].Repeats != 0 {
		t.Fatalf("got %+v", known)
	}
}
