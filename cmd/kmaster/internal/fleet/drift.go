package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/base/shellquote"
	"kmaster/internal/base/wait"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
	"kmaster/internal/ui/jobview"
)

func driftCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drift",
		Short: "Show how nodes differ from their desired state",
		Long: "Show how each node differs from its last successful apply of the whole top file, as the node has noticed by itself.\n" +
			"Nothing is run and no tree is read: changes that wait in the tree are for `kmaster apply --dry-run` to show.",
		Example: "  kmaster drift\n  kmaster drift --target 'role:node' --exit-code -o json",
		Args:    cobra.NoArgs,
	}
	output := cli.AddOutput(cmd)
	target := cmd.Flags().StringP("target", "t", "", "show only the nodes that match this compound `expression`")
	exitCode := cmd.Flags().Bool("exit-code", false, "exit with 2 if a node has drifted")
	var config *client.Config
	config = connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		fleet, err := awaitDrift(cmd.Context(), master, *target, config.Wait)
		switch {
		case err != nil:
			return err
		case len(fleet.Nodes) == 0 && *target == "":
			return errors.New("no node is enrolled")
		case len(fleet.Nodes) == 0:
			return errors.New("no node matches " + shellquote.Quote(*target))
		case output.IsJSON():
			err = cli.WriteJSON(cmd.OutOrStdout(), fleet)
		default:
			_, err = fmt.Fprint(cmd.OutOrStdout(), describeDrift(fleet, console.PainterFor(cmd.OutOrStdout())))
		}
		if err != nil {
			return err
		}
		return cli.Exit(driftCode(fleet, *exitCode))
	})
	cmd.Flags().Lookup("wait").Usage = "how long to wait for a master, or for a node whose answer is pending"
	return cmd
}

func awaitDrift(ctx context.Context, master *client.Client, target string, limit time.Duration) (client.FleetDrift, error) {
	deadline := time.Now().Add(limit)
	for pause := 100 * time.Millisecond; ; pause *= 2 {
		fleet, err := master.Drift(ctx, target)
		if err != nil || countDrift(fleet)[client.DriftPending] == 0 || !time.Now().Before(deadline) {
			return fleet, err
		}
		if err := wait.Sleep(ctx, min(pause, time.Until(deadline))); err != nil {
			return fleet, err
		}
	}
}

func countDrift(fleet client.FleetDrift) map[client.DriftStatus]int {
	counts := map[client.DriftStatus]int{}
	for _, node := range fleet.Nodes {
		counts[node.Status]++
	}
	return counts
}

func driftCode(fleet client.FleetDrift, exitCode bool) cli.Code {
	switch counts := countDrift(fleet); {
	case counts[client.DriftFailed] > 0:
		return cli.Failed
	case counts[client.DriftNone]+counts[client.DriftFound] < len(fleet.Nodes):
		return cli.Incomplete
	case counts[client.DriftFound] > 0 && exitCode:
		return cli.Changes
	}
	return cli.OK
}

// describeDrift leaves out the nodes of which there is nothing to say.
func describeDrift(fleet client.FleetDrift, paint console.Painter) string {
	var text strings.Builder
	for _, id := range slices.Sorted(maps.Keys(fleet.Nodes)) {
		node := fleet.Nodes[id]
		body := jobview.States(node.States, paint)
		for _, remark := range driftRemarks(node, fleet.FleetDefault) {
			body += "  " + console.Line(remark) + "\n"
		}
		if body == "" && node.Status == client.DriftNone {
			continue
		}
		heading := paint.Paint(console.Bold, console.Line(id)) + ": " + string(node.Status)
		if node.Reason != "" {
			heading += ": " + console.Line(node.Reason)
		}
		text.WriteString(heading + "\n" + body + "\n")
	}
	counts, summary := countDrift(fleet), []string(nil)
	for _, status := range []client.DriftStatus{
		client.DriftNone, client.DriftFound, client.DriftFailed, client.DriftUnchecked, client.DriftPending, client.DriftUnreachable,
	} {
		if counts[status] > 0 {
			summary = append(summary, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	if counts[client.DriftNone] == len(fleet.Nodes) {
		text.WriteString("No drift. ")
	}
	return text.String() + "Nodes: " + strings.Join(summary, ", ") + ".\n"
}

func driftRemarks(node client.Drift, fleetDefault string) (remarks []string) {
	add := func(format string, args ...any) { remarks = append(remarks, fmt.Sprintf(format, args...)) }
	if node.Omitted > 0 {
		add("and %d more states", node.Omitted)
	}
	for _, repair := range node.Repairs {
		if len(repair.Changed) > 0 {
			add("repaired at %s: %s", console.LocalTime(repair.Time), strings.Join(repair.Changed, ", "))
		}
		for _, failure := range repair.Failures {
			add("repair failed at %s: %s", console.LocalTime(repair.Time), failure)
		}
	}
	for _, backoff := range node.Backoffs {
		add("fight: %s differed again after %d repairs; the next is not before %s", backoff.State, backoff.Repairs, console.LocalTime(backoff.Next))
	}
	if node.Held != "" {
		add("repair is held because %s; a successful `kmaster apply` of the whole top file ends that", node.Held)
	}
	if node.Behind {
		add("its desired state is revision %s, and the fleet default is %s; `kmaster apply --dry-run` shows changes that wait",
			shortHash(node.Revision), shortHash(fleetDefault))
	}
	return append(remarks, node.Notices...)
}
