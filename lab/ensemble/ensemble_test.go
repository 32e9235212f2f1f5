//go:build integration

package ensemble_test

import (
	"testing"

	"zkfc/lab/ensemble"
)

func TestAnotherServerLeadsAfterTheLeaderStops(t *testing.T) {
	e, err := ensemble.Start(ensemble.Options{Dir: t.TempDir(), Size: 3})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	first, err := e.Leader()
	if err != nil {
		t.Fatal(err)
	}
	first.Stop()
	if second, err := e.Leader(); err != nil || second == first {
		t.Fatalf("leader after stopping %d: %v, %v", first.ID, second, err)
	}
}
