package fleet

import (
	"fmt"
	"testing"

	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
	"kmaster/test/must"
)

func TestDriftExitsWith0OnlyIfEveryNodeWasChecked(t *testing.T) {
	for _, c := range []struct {
		first, second   client.DriftStatus
		plain, withFlag cli.Code
	}{
		{client.DriftNone, client.DriftNone, cli.OK, cli.OK},
		{client.DriftNone, client.DriftFound, cli.OK, cli.Changes},
		{client.DriftFound, client.DriftUnreachable, cli.Incomplete, cli.Incomplete},
		{client.DriftNone, client.DriftUnchecked, cli.Incomplete, cli.Incomplete},
		{client.DriftNone, "of a newer master", cli.Incomplete, cli.Incomplete},
		{client.DriftPending, client.DriftFailed, cli.Failed, cli.Failed},
	} {
		fleet := client.FleetDrift{Nodes: map[string]client.Drift{"a": {Status: c.first}, "b": {Status: c.second}}}
		must.Equal(t, fmt.Sprint(c), [2]cli.Code{driftCode(fleet, false), driftCode(fleet, true)}, [2]cli.Code{c.plain, c.withFlag})
	}
}

func TestDriftNamesOnlyTheNodesWithSomethingToSay(t *testing.T) {
	fleet := client.FleetDrift{Nodes: map[string]client.Drift{"quiet": {Status: client.DriftNone}}}
	must.Equal(t, "the text", describeDrift(fleet, console.Painter{}), "No drift. Nodes: 1 ok.\n")
	fleet.Nodes["a"] = client.Drift{Status: client.DriftNone, Notices: []string{"one\nline"}}
	fleet.Nodes["b"] = client.Drift{Status: client.DriftUnreachable, Reason: "offline"}
	must.Equal(t, "the text", describeDrift(fleet, console.Painter{}), "a: ok\n  one\\nline\n\nb: unreachable: offline\n\nNodes: 2 ok, 1 unreachable.\n")
}
