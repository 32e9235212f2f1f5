package daemon

import (
	"context"

	"zkfc/internal/control"
	"zkfc/internal/doctor"
	"zkfc/sharededits"
)

func (d *Daemon) newDoctor() *doctor.Host {
	return doctor.NewHost(doctor.Controller{
		Local: d.local, Connector: d.connector, ZooKeeper: d.zooKeeper,
		Status: d.Status, Session: d.election.Session,
		View:        d.election.View,
		Unguardable: d.namenode.Unguardable,
		Identity:    func() *sharededits.Identity { return d.inspector.Facts().Identity },
	})
}

// Rehearse tries, harmlessly, everything that a failover needs on this host.
func (d *Daemon) Rehearse(ctx context.Context) control.Rehearsal { return d.doctor.Rehearse(ctx) }
