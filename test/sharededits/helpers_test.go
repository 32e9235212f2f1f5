//go:build integration

package sharededits_test

import (
	"errors"
	"testing"

	"zkfc/internal/testkit"
	"zkfc/sharededits"
)

func poll(t testing.TB, f *sharededits.Follower, applied int64) sharededits.Status {
	status, err := f.Poll(applied)
	if err != nil {
		t.Fatal(err)
	}
	return status
}

var eventually = testkit.Eventually

var must = testkit.Must

func wantProblem(t testing.TB, err error, code sharededits.Code) sharededits.Problem {
	t.Helper()
	var p *sharededits.Problem
	if !errors.As(err, &p) || p.Code != code || p.File == "" || p.Remedy == "" {
		t.Fatalf("got %v, want a problem %s with a file and a remedy", err, code)
	}
	return *p
}

func wantPrepared(t testing.TB, f *sharededits.Follower, req sharededits.Request, last int64) sharededits.Prepared {
	t.Helper()
	got, err := f.Prepare(req)
	if err != nil || got.LastTxID != last {
		t.Fatalf("Prepare = %+v, %v; want last txid %d", got, err, last)
	}
	return got
}

func wantRefusal(t testing.TB, f *sharededits.Follower, req sharededits.Request, code sharededits.Code) sharededits.Problem {
	t.Helper()
	_, err := f.Prepare(req)
	return wantProblem(t, err, code)
}
