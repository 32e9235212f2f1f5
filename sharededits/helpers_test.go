package sharededits

import (
	"errors"
	"strconv"
	"sync"
	"testing"

	"zkfc/internal/testkit"
	"zkfc/sharededits/editstest"
)

var testIdentity = Identity{editstest.NamespaceID, editstest.ClusterID, editstest.BlockPoolID, editstest.Layout}

func request(applied int64) Request {
	return Request{Applied: applied, Identity: testIdentity, Epoch: 7, StillMine: func() error { return nil }}
}

func follow(t testing.TB, shared editstest.Dir, locals ...editstest.Dir) *Follower {
	var roots []string
	for _, local := range locals {
		roots = append(roots, local.Root)
	}
	f := NewFollower(shared.Root, roots)
	t.Cleanup(f.Close)
	return f
}

var must = testkit.Must

// inParallel runs test as that many subtests, numbered from first, and waits for them.
func inParallel(t *testing.T, first, count int, test func(*testing.T, int)) {
	var running sync.WaitGroup
	for n := first; n < first+count; n++ {
		running.Go(func() { t.Run(strconv.Itoa(n), func(t *testing.T) { test(t, n) }) })
	}
	running.Wait()
}

func wantProblem(t testing.TB, err error, code Code) Problem {
	t.Helper()
	var p *Problem
	if !errors.As(err, &p) || p.Code != code || p.File == "" || p.Remedy == "" {
		t.Fatalf("got %v, want a problem %s with a file and a remedy", err, code)
	}
	return *p
}

func wantPrepared(t testing.TB, f *Follower, req Request, last int64) Prepared {
	t.Helper()
	got, err := f.Prepare(req)
	if err != nil || got.LastTxID != last {
		t.Fatalf("Prepare = %+v, %v; want last txid %d", got, err, last)
	}
	return got
}

func wantRefusal(t testing.TB, f *Follower, req Request, code Code) Problem {
	t.Helper()
	_, err := f.Prepare(req)
	return wantProblem(t, err, code)
}
