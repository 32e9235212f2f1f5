package daemon

import (
	"context"

	"zkfc/internal/rehearse"
	"zkfc/internal/status"
	"zkfc/sharededits"
)

func (d *Daemon) newDoctor() *rehearse.Host {
	return rehearse.NewHost(rehearse.Controller{
		Local: d.local, Connector: d.connector, ZooKeeper: d.zooKeeper,
		Status: d.Status, Session: d.election.Session,
		View:        d.election.View,
		Unguardable: d.namenode.Unguardable,
		Identity:    func() *sharededits.Identity { return d.inspector.Facts().Identity },
	})
}

// Rehearse tries, harmlessly, everything that a failover needs on this host.
func (d *Daemon) Rehearse(ctx context.Context) status.Rehearsal { return d.doctor.Rehearse(ctx) }
