// Package scheduler submits the applies that nobody asks for: a node's catching up with the fleet default, on_fleet_change,
// the renewal of certificates and the phases of a rotation. The state machine says who needs one; this package adds only who is online, and when.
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
	pausePerNode  = 200 * time.Microsecond // a sweep looks at every node, so a large fleet gets fewer
	firstPause    = time.Second
	longestPause  = 30 * time.Second
)

// Scheduler keeps nothing that matters in memory, so any leader can take over.
type Scheduler struct {
	Store    *cluster.Store
	Assigner *assign.Assigner
	Online   func(node string) bool
	Log      *slog.Logger

	rounds backoff // of on_fleet_change
}

// Run works until ctx ends.
func (s *Scheduler) Run(ctx context.Context) {
	for wait.Sleep(ctx, max(sweepInterval, time.Duration(s.Store.NodeCount())*pausePerNode)) == nil {
		s.sweep(ctx, time.Now())
	}
}

func (s *Scheduler) sweep(ctx context.Context, now time.Time) {
	s.submit(ctx, storepb.AutomaticJob_AUTOMATIC_JOB_CATCH_UP, s.due(storepb.AutomaticJob_AUTOMATIC_JOB_CATCH_UP, now)...)
	if !now.Before(s.rounds.next) {
		if groups := s.due(storepb.AutomaticJob_AUTOMATIC_JOB_FLEET_CHANGE, now); len(groups) > 0 {
			s.submit(ctx, storepb.AutomaticJob_AUTOMATIC_JOB_FLEET_CHANGE, groups...)
			s.rounds.mark(now)
		}
	}
	s.spreadKeys(ctx, now)
	// One node at a time, since certificates that were made together fall due together, and each may restart a service.
	if groups := s.due(storepb.AutomaticJob_AUTOMATIC_JOB_RENEWAL, now); len(groups) > 0 {
		s.submit(ctx, storepb.AutomaticJob_AUTOMATIC_JOB_RENEWAL, groups[0][:1])
	}
}

func (s *Scheduler) due(automatic storepb.AutomaticJob, now time.Time) (groups [][]string) {
	for _, group := range s.Store.NodesDue(automatic, now) {
		if group = slices.DeleteFunc(group, func(node string) bool { return !s.Online(node) }); len(group) > 0 {
			groups = append(groups, group)
		}
	}
	return groups
}

// submit commits one job for each group. What is not committed is still due at a later sweep.
func (s *Scheduler) submit(ctx context.Context, automatic storepb.AutomaticJob, groups ...[]string) {
	for _, nodes := range groups {
		submit := &storepb.SubmitAutomaticJob{Job: pki.NewID(), Automatic: automatic, Nodes: nodes, Stages: s.stages(ctx, automatic, nodes)}
		if err := s.Store.Commit(&storepb.Command{Change: &storepb.Command_SubmitAutomaticJob{SubmitAutomaticJob: submit}}); err != nil {
			s.Log.Error("cannot submit a job", "user", fsm.AutomaticJobUser(automatic), "error", err)
		} else if s.Store.Job(submit.Job) != nil {
			s.Log.Info("job submitted", "job", submit.Job, "user", fsm.AutomaticJobUser(automatic), "nodes", len(nodes))
		}
	}
}

// stages follows the rollout of the revision that an automatic job applies. If that cannot be read, nodes go one at a time.
func (s *Scheduler) stages(ctx context.Context, automatic storepb.AutomaticJob, ids []string) []*storepb.Stage {
	var nodes []*storepb.Node
	for _, id := range ids {
		if node := s.Store.Node(id); node != nil {
			nodes = append(nodes, node)
		}
	}
	if source := s.Store.RevisionOfAutomaticJob(automatic, ids[0], time.Now()); source != nil {
		if stages, _, err := s.Assigner.Stages(ctx, nodes, source, nil); err == nil {
			return stages
		}
	}
	return []*storepb.Stage{{Name: "all nodes", Batch: 1, Nodes: ids}}
}

// backoff answers a lone change at once, and spaces out the rounds for as long as changes keep coming.
type backoff struct {
	next  time.Time
	pause time.Duration
}

func (b *backoff) mark(now time.Time) {
	b.pause = min(2*b.pause, longestPause)
	if now.Sub(b.next) >= b.pause {
		b.pause = firstPause
	}
	b.next = now.Add(b.pause)
}
