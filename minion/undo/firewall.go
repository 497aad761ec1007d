package undo

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/system/netfilter"
)

// firewallTimeout bounds the work on one table, whose lock another program may hold.
const firewallTimeout = time.Minute

// revertFirewall takes back all the job's changes to a table at once, so that no state between them is ever in force.
func (u *undoer) revertFirewall(ctx context.Context, table *setting) {
	var changes []netfilter.Change
	for _, s := range u.settings {
		if s.Kind != host.FirewallTable || s.Name != table.Name {
			continue
		}
		var change netfilter.Change
		if json.Unmarshal([]byte(s.Was), &change) != nil {
			u.note("firewall", table.Shown, "Restore its rules", errors.New("the record of them is damaged"))
			return
		}
		changes = append(changes, change)
	}
	ctx, cancel := context.WithTimeout(ctx, firewallTimeout)
	defer cancel()
	kept, err := netfilter.Revert(ctx, changes)
	u.note("firewall", table.Shown, "Restore its rules", err)
	for _, what := range kept {
		u.warn("%s: %s stays, since rules that the job did not make need it", table.Shown, what)
	}
}
