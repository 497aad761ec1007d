package fleet

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

// addPaceFlags adds the rollout flags that every kind of work can have.
func addPaceFlags(cmd *cobra.Command, r *client.Rollout) {
	flags := cmd.Flags()
	flags.Var(batchFlag{r}, "batch", "nodes at a time, as `N|N%`")
	flags.IntVar(&r.Canary, "canary", 0, "let the first `N` nodes go before all others")
	flags.DurationVar(&r.Soak, "soak", 0, "how long to wait between batches")
	flags.IntVar(&r.MaxFailures, "max-failures", 0, "go on until more than `N` nodes have failed")
}

// addRolloutFlags adds those of an apply, which has stages and can be undone.
func addRolloutFlags(cmd *cobra.Command, r *client.Rollout) {
	addPaceFlags(cmd, r)
	flags := cmd.Flags()
	flags.Lookup("batch").Usage = "nodes at a time in every stage, as `N|N%`, in place of the top file's sizes"
	flags.BoolVar(&r.Rollback, "rollback", false, "if the rollout fails, undo it on every node that it changed")
	flags.DurationVar(&r.ConfirmWithin, "confirm-within", 0, "have a node undo its changes unless a master confirms its result in this time")
}

// batchFlag reads a number of nodes or a percentage.
type batchFlag struct{ *client.Rollout }

func (b batchFlag) Type() string { return "size" }

func (b batchFlag) String() string {
	switch {
	case b.Percent > 0:
		return fmt.Sprint(b.Percent, "%")
	case b.Batch > 0:
		return strconv.Itoa(b.Batch)
	}
	return ""
}

func (b batchFlag) Set(text string) error {
	number, share := strings.CutSuffix(strings.TrimSpace(text), "%")
	n, err := strconv.Atoi(strings.TrimSpace(number))
	if err != nil || n < 1 || share && n > 100 {
		return errors.New("a batch is a number of nodes from 1, or a share from 1% to 100%")
	}
	b.Batch, b.Percent = n, 0
	if share {
		b.Batch, b.Percent = 0, n
	}
	return nil
}

func checkRollout(r client.Rollout) error {
	if r.Canary < 0 || r.Soak < 0 || r.MaxFailures < 0 || r.ConfirmWithin < 0 {
		return cli.Usagef("--canary, --soak, --max-failures and --confirm-within cannot be negative")
	}
	return nil
}

// describePace tells the order in which the nodes of a call or an exec will go, if its flags give them one.
func describePace(cmd *cobra.Command, master *client.Client, spec client.Spec) error {
	if spec.Rollout == (client.Rollout{}) {
		return nil
	}
	preview, err := master.Preview(cmd.Context(), spec)
	if err == nil {
		describeRollout(cmd, spec.Rollout, preview.Steps)
	}
	return err
}

// describeRollout tells the order in which nodes will go, and which flags that leaves with nothing to do.
func describeRollout(cmd *cobra.Command, r client.Rollout, steps []client.RolloutStep) {
	for i, step := range steps {
		pace := fmt.Sprintf(", %d at a time", step.Batch)
		if step.Nodes == 1 {
			pace = ""
		} else if step.Batch == step.Nodes {
			pace = ", all at once"
		}
		cli.Note(cmd, "  %d. %s: %s%s", i+1, step.Name, console.Count(step.Nodes, "node"), pace)
	}
	const idle = "all nodes start at once, so --soak and --max-failures hold none back"
	switch {
	case r.Soak == 0 && (r.MaxFailures == 0 || r.Rollback):
	case len(steps) == 0:
		cli.Warn(cmd, idle+": pass --batch or --canary")
	case len(steps) == 1 && steps[0].Batch == steps[0].Nodes:
		cli.Warn(cmd, idle)
	}
}
