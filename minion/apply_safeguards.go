package minion

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/tree"
	"kmaster/internal/ui/cli"
	"kmaster/minion/converge"
	"kmaster/minion/drift"
)

// safeguards does for kminion apply what a master does for its jobs: it refuses a tree that has lost its pillar, or
// that gives the node nothing.
type safeguards struct{ noPillar, noStates bool }

func (g *safeguards) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&g.noPillar, "allow-no-pillar", false, "go on although this host has had a pillar and now gets none")
	cmd.Flags().BoolVar(&g.noStates, "allow-no-states", false, "succeed although this host gets no state")
	cli.CommandLineOnly(cmd, "allow-no-pillar", "allow-no-states")
}

// run calls apply unless the job is refused. The job's pillar has the overrides in set.
func (g *safeguards) run(ctx context.Context, files *tree.Tree, set []string, job converge.Job, apply func() report.Node) report.Node {
	hasPillar, err := hasOwnPillar(ctx, files, set, job)
	switch {
	case err != nil:
	case len(job.SLS) == 0 && g.noStates:
		return report.Node{Status: report.NodeOK, Warnings: diag.List{{Message: "the top file gives this node nothing"}}}
	case !hasPillar && !g.noPillar && (job.HadPillar() || drift.HasKeptPillar(job)):
		err = errors.New("nothing was run, because this node has had a pillar and the tree now gives it none, so templates would fall back " +
			"on their defaults: check out the pillar, name it with --pillar, check the targets of its top.sls, or pass --allow-no-pillar")
	case len(job.SLS) == 0:
		err = errors.New("the top file gives this node nothing: check its targets, and --id, --role and --provider, or pass --allow-no-states")
	}
	if err != nil {
		return report.Node{Status: report.NodeFailed, Errors: diag.From(err)}
	}
	node := apply()
	succeeded := node.Status == report.NodeOK || node.Status == report.NodeChanged
	if !job.Mode.IsDry() && (succeeded && (hasPillar || job.WholeTop) || hasPillar && node.MayHaveChanged()) {
		if err := job.NotePillar(hasPillar); err != nil {
			node.Warnings = append(node.Warnings, diag.Problem{Message: "cannot record whether the node has a pillar: " + err.Error()})
		}
	}
	return node
}

// hasOwnPillar reports whether a job has more of a pillar than --set gives it.
func hasOwnPillar(ctx context.Context, files *tree.Tree, set []string, job converge.Job) (bool, error) {
	if keys := job.Pillar.Len(); keys == 0 || keys > len(set) {
		return keys > 0, nil
	}
	own, err := pillar.Keys{Locked: true}.Compile(ctx, files, job.Grains, nil, job.Cache)
	return own.Len() > 0, err
}
