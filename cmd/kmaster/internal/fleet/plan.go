package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/api/planfile"
	"kmaster/internal/api/report"
	"kmaster/internal/base/shellquote"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

// maxNamedUncovered is how many of the nodes that a plan leaves out are named.
const maxNamedUncovered = 10

// plans is the part of apply that saves a plan, or applies one.
type plans struct {
	*apply
	saveTo, readFrom string
}

// withPlans adds --save-plan and --plan to an apply, and returns what prepares its job.
func withPlans(cmd *cobra.Command, a *apply) connect.Action {
	p := &plans{apply: a}
	cmd.Flags().StringVar(&p.saveTo, "save-plan", "", "with --dry-run, save the changes in this `file`, to be reviewed and applied with --plan")
	cmd.Flags().StringVar(&p.readFrom, "plan", "", "apply the plan in this `file`, in place of the tree; a node whose changes would now differ refuses")
	cli.CommandLineOnly(cmd, "save-plan", "plan")
	cmd.Example += "\n  kmaster apply --dry-run --save-plan plan.json\n  kmaster apply --plan plan.json"
	return func(cmd *cobra.Command, master *client.Client, names []string) error {
		switch saving, using := cmd.Flags().Changed("save-plan"), cmd.Flags().Changed("plan"); {
		case saving && using:
			return cli.Usagef("--save-plan makes a plan from a tree, and --plan takes the place of one; give only one of them")
		case saving && p.saveTo == "", using && p.readFrom == "": // "$UNSET" must not come to mean an apply without a plan
			return cli.Usagef("the name of the plan's file is empty")
		case using:
			return p.prepareFromFile(cmd, master, names)
		case saving:
			if err := p.prepareSaving(); err != nil {
				return err
			}
		}
		return a.prepare(cmd, master, names)
	}
}

func (p *plans) prepareSaving() error {
	switch {
	case !p.spec.DryRun:
		return cli.Usagef("--save-plan needs --dry-run")
	case p.detach:
		return cli.Usagef("--detach ends before there is a plan to save")
	}
	if info, err := os.Stat(p.saveTo); err == nil && !info.Mode().IsRegular() {
		return cli.Usagef("--save-plan: %s is not a regular file", p.saveTo)
	}
	if _, err := os.Stat(filepath.Dir(p.saveTo)); err != nil {
		return fmt.Errorf("--save-plan: %w", err)
	}
	p.spec.SavePlan, p.afterwards = true, p.save
	return nil
}

func (p *plans) save(cmd *cobra.Command, master *client.Client, job client.Job) error {
	if job.Status != report.JobSucceeded {
		cli.Warn(cmd, fmt.Sprintf("no plan was saved, and %s is as it was: the dry run has not succeeded on every node "+
			"(--target or --skip-offline can leave some out)", p.saveTo))
		return nil
	}
	if err := master.SavePlan(cmd.Context(), job.ID, p.saveTo); err != nil {
		return fmt.Errorf("no plan was saved: %w", err)
	}
	cli.Note(cmd, "Saved the plan for %s. Apply it with: %s apply --plan %s",
		console.Count(job.Counts.Total(), "node"), cmd.Root().Name(), shellquote.Quote(p.saveTo))
	return nil
}

func (p *plans) prepareFromFile(cmd *cobra.Command, master *client.Client, names []string) error {
	file, err := master.OpenPlan(cmd.Context(), p.readFrom)
	if err != nil {
		return err
	}
	if what := p.contradiction(cmd, file.Head, names); what != "" {
		return cli.Usagef("%s is fixed by the plan; leave it out, or save a new plan", what)
	}
	p.spec.Plan, p.spec.Revision, p.spec.SLS, p.spec.Target, p.spec.Prune = file.Job, file.Revision, file.SLS, file.Target, file.Prune
	cli.Note(cmd, "The plan is %s's dry run %s of %s UTC, for revision %.12s.", file.User, file.Job, file.Created.Format("2006-01-02 15:04"), file.Revision)
	noteUncovered(cmd, master, file)
	if _, err := p.preview(cmd, master, client.Git{}, len(file.Set)); err != nil {
		return err
	}
	return p.ask(cmd)
}

// contradiction names an argument that asks for something else than the plan, or returns "".
func (p *plans) contradiction(cmd *cobra.Command, plan planfile.Head, names []string) string {
	switch {
	case len(names) > 0 && !slices.Equal(names, plan.SLS):
		return "the list of SLS files"
	case p.spec.Target != "" && p.spec.Target != plan.Target:
		return "--target"
	case len(p.tree.Set) > 0:
		return "--set"
	case cmd.Flags().Changed("prune") && p.spec.Prune != plan.Prune:
		return "--prune"
	}
	for _, flag := range []string{"tree", "states", "pillar"} {
		if cli.OnCommandLine(cmd, flag) {
			return "the tree, and so --" + flag + ","
		}
	}
	return ""
}

func noteUncovered(cmd *cobra.Command, master *client.Client, file *planfile.File) {
	nodes, err := master.Nodes(cmd.Context(), file.Target)
	if err != nil {
		cli.Warn(cmd, "cannot tell whether the plan's target now matches more nodes: "+err.Error())
	}
	var left []string
	for _, node := range nodes {
		if !file.Has(node.ID) {
			left = append(left, node.ID)
		}
	}
	if len(left) == 0 {
		return
	}
	names := strings.Join(left[:min(len(left), maxNamedUncovered)], ", ")
	if len(left) > maxNamedUncovered {
		names += ", ..."
	}
	cli.Note(cmd, "Leaving out %s that the target matches and the plan does not cover: %s.", console.Count(len(left), "node"), names)
}
