package minion

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kmaster/internal/api/report"
	"kmaster/internal/api/setkeys"
	"kmaster/internal/base/datadir"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/jobview"
	"kmaster/minion/converge"
	"kmaster/minion/drift"
	"kmaster/minion/hotfix"
	"kmaster/minion/system/grains"
)

// localApply is the flags of kminion apply.
type localApply struct {
	tree                 *cli.TreeFlags
	id, provider, grains string
	roles                []string
	dataDir, root        string
	dryRun, prune        bool
	rollback             bool
	timeout              time.Duration
	safeguards           safeguards
}

// ApplyCommand returns kminion apply, which converges this host with no master.
func ApplyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply [SLS...]",
		Short: "Converge this host to a tree, with no master",
		Long:  "Converge this host to what the top file gives it, or to the named SLS files.",
		Example: "  kminion apply --role node --provider gce --dry-run\n" +
			"  kminion apply logrotate --root ./image --data-dir ./data",
	}
	a := &localApply{tree: cli.AddTreeFlags(cmd)}
	output := jobview.AddFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&a.dataDir, "data-dir", defaultDataDir, "`folder` for the run lock, owed restarts, downloads and backups")
	addRootFlag(cmd, &a.root)
	flags.StringVar(&a.id, "id", "", "the node's `name` (default: the host's full name)")
	flags.StringSliceVar(&a.roles, "role", nil, "a `role` of the node (repeatable)")
	flags.StringVar(&a.provider, "provider", "", "the node's `provider`")
	flags.StringVar(&a.grains, "grains", "", "YAML or JSON `file` of grains, which win over the detected ones")
	flags.BoolVar(&a.dryRun, "dry-run", false, "show what would change, and change nothing")
	flags.BoolVar(&a.prune, "prune", false, "remove what earlier applies created and the tree no longer manages, unless it has been modified")
	cli.CommandLineOnly(cmd, "prune")
	flags.BoolVar(&a.rollback, "rollback", false, "if the run fails, restore the files, sysctls and services that it changed")
	flags.DurationVar(&a.timeout, "timeout", 0, "time limit of each state that sets none (default 1h)")
	a.safeguards.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if err := a.check(names); err != nil {
			return err
		}
		files, err := a.tree.OpenToApply()
		if err != nil {
			return err
		}
		facts, err := a.loadGrains()
		if err != nil {
			return err
		}
		if err := datadir.Check(a.dataDir, "kminion", dataVersion); err != nil {
			return err
		}
		return output.PrintRun(cmd, value.Str(facts.Get("id")), a.dryRun, func(progress func(int, int, string)) report.Node {
			return a.run(cmd.Context(), files, converge.Job{
				States: files.States, SLS: names, WholeTop: len(names) == 0, Mode: modeOf(a.dryRun), Prune: a.prune, Grains: facts,
				Root: a.root, DataDir: a.dataDir, Timeout: a.timeout, Cache: render.NewCache(), Progress: progress,
				NeedsStates: !a.safeguards.noStates, Origin: hotfix.Origin{Local: true}, GrainsFile: a.grains,
			})
		})
	}
	return cmd
}

func (a *localApply) check(names []string) error {
	switch {
	case a.prune && len(names) > 0:
		return cli.Usagef("--prune needs the whole top file: named SLS files do not say what else the node manages")
	case a.timeout < 0:
		return cli.Usagef("--timeout cannot be negative")
	}
	a.id, a.provider = strings.TrimSpace(a.id), strings.TrimSpace(a.provider)
	for i, role := range a.roles {
		a.roles[i] = strings.TrimSpace(role)
	}
	return nil
}

func (a *localApply) loadGrains() (*value.Dict, error) {
	facts, err := grains.Load(a.id, a.grains)
	if err != nil {
		return nil, err
	}
	if a.id != "" {
		facts.Set("id", a.id)
	}
	if a.roles != nil {
		facts.Set("roles", value.Strings(a.roles))
	}
	if a.provider != "" {
		facts.Set("cloud", a.provider)
	}
	if !facts.Has(nodefacts.Grain) { // with no master, the node is a fleet of one
		facts.Set(nodefacts.Grain, nodefacts.GrainOf(0, ownAddresses(facts)))
	}
	return facts, nil
}

// run does the master's part, the pillar and the top file, and then the job.
func (a *localApply) run(ctx context.Context, files *tree.Tree, job converge.Job) report.Node {
	watch, err := a.assign(ctx, files, &job)
	if err != nil {
		return report.Node{Status: report.NodeFailed, Errors: diag.From(err)}
	}
	return a.safeguards.run(ctx, files, a.tree.Set, job, func() report.Node {
		return checkSetKeys(ctx, watch, job, func() report.Node {
			if a.rollback {
				return drift.ApplyLocally(ctx, job, converge.RunOrUndo)
			}
			return drift.ApplyLocally(ctx, job, func(ctx context.Context, job converge.Job) report.Node { return converge.Run(ctx, job).Node })
		})
	})
}

func (a *localApply) assign(ctx context.Context, files *tree.Tree, job *converge.Job) (watch *setkeys.Watch, err error) {
	defer value.CatchLimit(&err) // a target may read an encrypted value
	var newKeys []string
	keys := pillar.Keys{Locked: true, BeforeSet: func(pillar *value.Dict, set []string) { newKeys = setkeys.New(pillar, set) }}
	if job.Pillar, err = keys.Compile(ctx, files, job.Grains, a.tree.Set, job.Cache); err != nil {
		return nil, err
	}
	watch = setkeys.Start(job.Pillar, newKeys)
	if job.WholeTop {
		job.SLS, err = top.Select(ctx, files, job.Grains, job.Pillar, job.Cache)
	}
	return watch, err
}
