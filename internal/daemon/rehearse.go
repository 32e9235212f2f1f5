package daemon

import (
	"context"
	"sync"

	"zkfc/failover"
	"zkfc/internal/control"
	"zkfc/internal/doctor"
	"zkfc/sharededits"
)

// rehearsals keeps the doctor's probes between calls, so that a stuck one is not
// started again. A process runs one Daemon.
var rehearsals struct {
	once sync.Once
	host *doctor.Host
}

// Rehearse tries, harmlessly, everything that a failover needs on this host.
func (d *Daemon) Rehearse(ctx context.Context) control.Rehearsal {
	rehearsals.once.Do(func() {
		rehearsals.host = doctor.NewHost(doctor.Controller{
			Local: d.local, Connector: d.connector, ZooKeeper: d.zk.config,
			Status: d.Status, Session: d.zk.session.Load,
			View:        func() failover.View { return *d.zk.view.Load() },
			Unguardable: d.whyUnguardable,
			Identity:    d.nameNodeIdentity,
		})
	})
	return rehearsals.host.Rehearse(ctx)
}

func (d *Daemon) whyUnguardable() error {
	if err := d.namenode.unguardable.Load(); err != nil {
		return *err
	}
	return nil
}

func (d *Daemon) nameNodeIdentity() *sharededits.Identity {
	info := d.inspector.current().identity
	if info == nil {
		return nil
	}
	return &sharededits.Identity{NamespaceID: info.NamespaceID, ClusterID: info.ClusterID, BlockPoolID: info.BlockPoolID}
}
