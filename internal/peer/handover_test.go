package peer

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"zkfc/failover"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/namenode"
	"zkfc/internal/hadoop/wire"
)

func TestEachCallOfAPlannedFailoverIsAnsweredInTime(t *testing.T) {
	number := answers(wire.Message(nil).Uint(1, 500), nil)
	for _, c := range []struct {
		handler ipc.Handler
		takes   time.Duration
		want    []failover.Event
	}{
		{number, 0, []failover.Event{
			failover.BacklogMeasured{Request: 7, Written: 500, Applied: 100, OK: true},
			failover.LogRolled{Request: 7, Segment: 500, OK: true}, failover.PeerCeded{Request: 7},
		}},
		{hangs, 3 * time.Second, []failover.Event{failover.BacklogMeasured{Request: 7}, failover.LogRolled{Request: 7}, failover.PeerCeded{Request: 7}}},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, began := newRig(t), time.Now()
			r.config.Applied = func(context.Context) (int64, error) { return 100, nil }
			r.server.Register(namenode.ServerProtocol, ipc.Methods{"getTransactionId": c.handler})
			r.server.Register(namenode.ClientProtocol, ipc.Methods{"rollEdits": c.handler})
			r.server.Register(ha.ZKFCProtocol, ipc.Methods{"cedeActive": c.handler})
			r.MeasureBacklog(t.Context(), failover.MeasureBacklog{Request: 7, Node: "nn2", Within: time.Second})
			r.RollLog(t.Context(), failover.RollLog{Request: 7, Node: "nn2", Within: time.Second})
			r.Cede(t.Context(), failover.CedePeer{Request: 7, Node: "nn2", Within: time.Second})
			for _, want := range c.want {
				if got := <-r.events; got != want {
					t.Errorf("got %#v, want %#v", got, want)
				}
			}
			if time.Since(began) != c.takes {
				t.Errorf("it took %s", time.Since(began))
			}
		})
	}
}

func TestARefusedPortIsToldFromSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.config.Visit = func(string, string) *ipc.Client {
			return ipc.NewClient("nn2.test:1", ha.ServiceProtocol, ipc.ClientOptions{User: "hdfs", Dial: r.port.dial})
		}
		ask := func(handler ipc.Handler) failover.RoleTold {
			r.server.Register(ha.ServiceProtocol, ipc.Methods{"getServiceStatus": handler})
			r.AskRole(t.Context(), failover.AskRole{Node: "nn2", Within: time.Minute})
			return (<-r.events).(failover.RoleTold)
		}
		if told := ask(hasState(ha.Active)); told.Role != failover.Active {
			t.Errorf("an active: %+v", told)
		}
		if told := ask(hangs); told.Role != "" || told.Problem == "" {
			t.Errorf("a silent one: %+v", told)
		}
		r.port.Close()
		if told := ask(hangs); told.Role != failover.Gone {
			t.Errorf("a closed port: %+v", told)
		}
	})
}
