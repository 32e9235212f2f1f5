package daemon

import (
	"errors"
	"testing"

	"zkfc/failover"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
)

func TestABusyNameNodeIsNotTakenForAStartingOne(t *testing.T) {
	retriable := func(message string) error {
		return &ipc.CallError{Outcome: ipc.Answered, Err: &ipc.RemoteError{Class: ipc.ClassRetriable, Message: message}}
	}
	for _, c := range []struct {
		err  error
		want failover.Role
	}{
		{nil, failover.Active},
		{retriable("NameNode still not started\n\tat org.apache.hadoop.Somewhere"), failover.Starting},
		{retriable("Server too busy."), ""},
		{errors.New("no answer"), ""},
	} {
		if got := roleOf(ha.Status{State: ha.Active}, c.err); got != c.want {
			t.Errorf("%v: got %q, want %q", c.err, got, c.want)
		}
	}
}
