// Package scheduler submits the applies that nobody asks for: a node's catching up with the fleet default, on_fleet_change
// and the renewal of certificates. The state machine says who needs one; this package adds only who is online, and when.
package scheduler

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/wait"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/assign"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
)

const (
	sweepInterval = 250 * time.Millisecond
	restPerNode   = 200 * time.Microsecond // a sweep looks at every node, so a large fleet gets fewer
	firstPause    = time.Second
	longestPause  = 30 * time.Second
)

// Scheduler keeps nothing that matters in memory, so any leader can take over.
type Scheduler struct {
	Store   *cluster.Store
	Catalog *assign.Assigner
	Online  func(node string) bool
	Log     *slog.Logger

	rounds spacing // of on_fleet_change
}

// Run works until ctx ends.
func (k *Scheduler) Run(ctx context.Context) {
	for wait.Sleep(ctx, max(sweepInterval, time.Duration(k.Store.NodeCount())*restPerNode)) == nil {
		k.sweep(ctx, time.Now())
	}
}

func (k *Scheduler) sweep(ctx context.Context, now time.Time) {
	k.submit(ctx, storepb.AutomaticJob_AUTOMATIC_JOB_CATCH_UP, k.due(storepb.AutomaticJob_AUTOMATIC_JOB_CATCH_UP, now)...)
	if !now.Before(k.rounds.next) && k.submit(ctx, storepb.AutomaticJob_AUTOMATIC_JOB_FLEET_CHANGE, k.due(storepb.AutomaticJob_AUTOMATIC_JOB_FLEET_CHANGE, now)...) {
		k.rounds.mark(now)
	}
	// One node at a time, since certificates that were made together fall due together, and each may restart a service.
	if groups := k.due(storepb.AutomaticJob_AUTOMATIC_JOB_RENEWAL, now); len(groups) > 0 {
		k.submit(ctx, storepb.AutomaticJob_AUTOMATIC_JOB_RENEWAL, groups[0][:1])
	}
}

func (k *Scheduler) due(chore storepb.AutomaticJob, now time.Time) (groups [][]string) {
	for _, group := range k.Store.NodesDue(chore, now) {
		if group = slices.DeleteFunc(group, func(node string) bool { return !k.Online(node) }); len(group) > 0 {
			groups = append(groups, group)
		}
	}
	return groups
}

// submit reports whether there was anything to submit. What is not committed is still due at a later sweep.
func (k *Scheduler) submit(ctx context.Context, chore storepb.AutomaticJob, groups ...[]string) bool {
	for _, nodes := range groups {
		submit := &storepb.SubmitAutomaticJob{Job: pki.NewID(), Automatic: chore, Nodes: nodes, Stages: k.stages(ctx, chore, nodes)}
		if err := k.Store.Commit(&storepb.Command{Change: &storepb.Command_SubmitAutomaticJob{SubmitAutomaticJob: submit}}); err != nil {
			k.Log.Error("cannot submit a job", "user", fsm.AutomaticJobUser(chore), "error", err)
		} else if k.Store.Job(submit.Job) != nil {
			k.Log.Info("job submitted", "job", submit.Job, "user", fsm.AutomaticJobUser(chore), "nodes", len(nodes))
		}
	}
	return len(groups) > 0
}

// stages follows the rollout of the revision that a chore applies. If that cannot be read, nodes go one at a time.
func (k *Scheduler) stages(ctx context.Context, chore storepb.AutomaticJob, ids []string) []*storepb.Stage {
	var nodes []*storepb.Node
	for _, id := range ids {
		if node := k.Store.Node(id); node != nil {
			nodes = append(nodes, node)
		}
	}
	if source := k.Store.RevisionOfAutomaticJob(chore, ids[0], time.Now()); source != nil {
		if stages, _, err := k.Catalog.Stages(ctx, nodes, source, nil); err == nil {
			return stages
		}
	}
	return []*storepb.Stage{{Name: "all nodes", Batch: 1, Nodes: ids}}
}

// spacing answers a lone change at once, and spaces out the rounds for as long as changes keep coming.
type spacing struct {
	next  time.Time
	pause time.Duration
}

func (p *spacing) mark(now time.Time) {
	if p.pause = min(2*p.pause, longestPause); now.Sub(p.next) >= p.pause {
		p.pause = firstPause
	}
	p.next = now.Add(p.pause)
}
