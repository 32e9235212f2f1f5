package daemon

import (
	"context"

	"zkfc/failover"
	"zkfc/internal/control"
	"zkfc/internal/doctor"
	"zkfc/sharededits"
)

func (d *Daemon) newDoctor() *doctor.Host {
	return doctor.NewHost(doctor.Controller{
		Local: d.local, Connector: d.connector, ZooKeeper: d.zk.config,
		Status: d.Status, Session: d.zk.session.Load,
		View:        func() failover.View { return *d.zk.view.Load() },
		Unguardable: d.whyUnguardable,
		Identity:    func() *sharededits.Identity { return d.inspector.current().identity },
	})
}

// Rehearse tries, harmlessly, everything that a failover needs on this host.
func (d *Daemon) Rehearse(ctx context.Context) control.Rehearsal { return d.doctor.Rehearse(ctx) }

func (d *Daemon) whyUnguardable() error {
	if err := d.namenode.unguardable.Load(); err != nil {
		return *err
	}
	return nil
}
