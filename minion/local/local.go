// Package local is kminion apply. It does a master's part for this node alone, which is the pillar, the top file and
// the safeguards, and then takes the daemon's path: it tells drift, and calls converge.Run.
package local

import (
	"context"
	"errors"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/api/setkeys"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/minion/drift"
	"kmaster/minion/engine"
	"kmaster/minion/hotfix"
)

// Apply is one apply with no master.
type Apply struct {
	Tree       *tree.Tree
	SLS        []string // empty means all that the top file gives the node
	Set        []string // overrides of the pillar, as a:b=value
	Grains     *value.Dict
	GrainsFile string
	Python     string
	DataDir    string
	Root       string
	Timeout    time.Duration

	DryRun        bool
	Prune         bool
	Rollback      bool // undo the run unless it succeeds
	AllowNoPillar bool
	AllowNoStates bool
}

// Run returns the node's report. Progress may be nil.
func (a Apply) Run(ctx context.Context, progress func(done, total int, running string)) report.Node {
	job := converge.Job{
		States: a.Tree.States, SLS: a.SLS, WholeTop: len(a.SLS) == 0, Grains: a.Grains, GrainsFile: a.GrainsFile, Python: a.Python,
		Root: a.Root, DataDir: a.DataDir, Timeout: a.Timeout, Cache: render.NewCache(), Progress: progress,
		Origin: hotfix.Origin{Local: true}, Prune: a.Prune, NeedsStates: !a.AllowNoStates,
	}
	if a.DryRun {
		job.Mode = engine.DryRun
	}
	job, newKeys, err := a.assign(ctx, job)
	if err != nil {
		return failure(err)
	}
	hasPillar, err := a.hasOwnPillar(ctx, job)
	switch {
	case err != nil:
		return failure(err)
	case len(job.SLS) == 0 && a.AllowNoStates:
		return report.Node{Status: report.NodeOK, Warnings: diag.List{{Message: "the top file gives this node nothing"}}}
	case !hasPillar && !a.AllowNoPillar && hadPillar(job):
		return failure(errors.New("nothing was run, because this node has had a pillar and the tree now gives it none, so templates would fall back " +
			"on their defaults: check out the pillar, name it with --pillar, check the targets of its top.sls, or pass --allow-no-pillar"))
	case len(job.SLS) == 0:
		return failure(errors.New("the top file gives this node nothing: check its targets, and --id, --role and --provider, or pass --allow-no-states"))
	}
	if problems := tryNewKeys(ctx, job, newKeys); problems != nil {
		return report.Node{Status: report.NodeFailed, Errors: problems}
	}

	node := a.converge(ctx, job)

	if problems := unreadKeys(newKeys, node); problems != nil {
		node.Status, node.Errors = report.NodeFailed, append(node.Errors, problems...)
	}
	if err := notePillar(job, node, hasPillar); err != nil {
		node.Warnings = append(node.Warnings, diag.Problem{Message: "cannot record whether the node has a pillar: " + err.Error()})
	}
	return node
}

// assign gives a job its pillar and its SLS. It also returns a watch on the --set keys that the pillar lacked.
func (a Apply) assign(ctx context.Context, job converge.Job) (_ converge.Job, _ *setkeys.Watch, err error) {
	defer value.CatchLimit(&err) // a target may read an encrypted value
	if job, err = job.WithCustomGrains(ctx); err != nil {
		return job, nil, err
	}
	var newKeys []string
	keys := pillar.Keys{Locked: true, BeforeSet: func(pillar *value.Dict, set []string) { newKeys = setkeys.New(pillar, set) }}
	if job.Pillar, err = keys.Compile(ctx, a.Tree, job.Grains, a.Set, job.Cache); err != nil {
		return job, nil, err
	}
	watch := setkeys.Start(job.Pillar, newKeys)
	if job.WholeTop {
		job.SLS, err = top.Select(ctx, a.Tree, job.Grains, job.Pillar, job.Cache)
	}
	return job, watch, err
}

func (a Apply) converge(ctx context.Context, job converge.Job) (node report.Node) {
	if a.DryRun {
		return converge.Run(ctx, job).Node
	}
	tracked, err := drift.BeforeLocalApply(ctx, a.DataDir, a.Root)
	if err != nil {
		return drift.NotRun(ctx, err)
	}
	if a.Rollback {
		node = converge.RunOrUndo(ctx, job)
	} else {
		node = converge.Run(ctx, job).Node
	}
	if err := tracked.After(node); err != nil {
		node.Warnings = append(node.Warnings, diag.Problem{Message: "nothing was changed, but drift repair stays held: " + err.Error()})
	}
	return node
}

func failure(err error) report.Node {
	return report.Node{Status: report.NodeFailed, Errors: diag.From(err)}
}
