package daemon

import (
	"context"

	"zkfc/internal/control"
)

// Rehearse reports the settings that should agree between nodes.
func (d *Daemon) Rehearse(context.Context) control.Rehearsal {
	return control.Rehearsal{Settings: d.local.Self.Shared()}
}
