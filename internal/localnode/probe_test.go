package localnode

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"zkfc/failover"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/wire"
	"zkfc/internal/wait"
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
		if got := RoleOf(ha.Status{State: ha.Active}, c.err); got != c.want {
			t.Errorf("%v: got %q, want %q", c.err, got, c.want)
		}
	}
}

// pausingNameNode is active, and collects garbage for so long before each answer.
type pausingNameNode time.Duration

func (pause pausingNameNode) Call(ctx context.Context, _ string, _ []byte) ([]byte, error) {
	select {
	case <-time.After(time.Duration(pause)):
		return wire.Message(nil).Uint(1, uint64(ha.Active)), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestPausesInARowDoNotAddUpToATimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for pause, want := range map[time.Duration]error{3 * time.Second: nil, 5 * time.Second: context.DeadlineExceeded} {
			_, err := checkHealth(t.Context(), ha.NewService(pausingNameNode(pause)), wait.Timeout{Duration: 4 * time.Second}, func() bool { return false })
			if !errors.Is(err, want) {
				t.Errorf("pauses of %s: got %v, want %v", pause, err, want)
			}
		}
	})
}
