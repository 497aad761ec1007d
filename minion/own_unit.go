package minion

import (
	"context"

	"kmaster/minion/store"
	"kmaster/minion/system/systemd"
)

// ownUnit is the daemon's own unit. A staged node has none, as it touches no service.
func (d Daemon) ownUnit() *systemd.Self {
	if d.Root != "" {
		return nil
	}
	return systemd.FindSelf(store.Dir(d.DataDir))
}

// settleOwnUnit restarts or stops the daemon if a job has asked for that. No result may be waiting to be saved.
func (d Daemon) settleOwnUnit(ctx context.Context) {
	if err := d.ownUnit().RunPending(ctx); err != nil {
		d.Log.Error("cannot do what a job has put off, and will try again after the next", "error", err)
	}
}
