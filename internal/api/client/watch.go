package client

import (
	"context"
	"errors"
	"maps"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	pb "kmaster/proto/kmaster/v1"
)

// Observer receives a job's report piece by piece, on the caller's goroutine. Any field may be nil.
// An error from a function ends the call with that error.
type Observer struct {
	Job      func(Job) error                         // once, first
	Node     func(id string, node report.Node) error // once for each node
	Progress func(Progress)                          // from Watch, a few times a second while it changes
}

// Progress is a running job at a glance.
type Progress struct {
	Counts   Counts
	Running  []NodeProgress // up to 20 of the running nodes, sorted by ID
	Position string         // as in Job
}

// NodeProgress is how far one node has come. Total is 0 until it has compiled its states.
type NodeProgress struct {
	Node        string
	Done, Total int
	State       string
}

// Watch replays the nodes that have ended, follows the job to its end and returns its final head. It reconnects by
// itself. If no master answers in time after the job was first seen, the error is a *LostError.
func (c *Client) Watch(ctx context.Context, id string, observer Observer) (Job, error) {
	return c.watch(ctx, id, &observation{observer: observer})
}

// Follow is Watch for a job that Submit returned, so that any loss of contact is a *LostError.
func (c *Client) Follow(ctx context.Context, job Job, observer Observer) (Job, error) {
	r := &observation{observer: observer}
	if err := r.head(job); err != nil {
		return job, err
	}
	return c.watch(ctx, job.ID, r)
}

func (c *Client) watch(ctx context.Context, id string, r *observation) (Job, error) {
	err := c.retryWithin(ctx, c.wait, func(heard func()) error {
		return receive(ctx, c.api.WatchJob, &pb.WatchJobRequest{Id: id, Received: r.nodes}, func(response *pb.WatchJobResponse) error {
			heard()
			switch event := response.Event.(type) {
			case *pb.WatchJobResponse_Job:
				return r.head(jobOf(event.Job))
			case *pb.WatchJobResponse_Node:
				return r.node(event.Node)
			case *pb.WatchJobResponse_Progress:
				r.progress(event.Progress)
			case *pb.WatchJobResponse_Ended:
				r.job = jobOf(event.Ended)
			}
			return nil
		})
	})
	if r.job.ID != "" {
		err = lost(id, err)
	}
	return r.job, err
}

// Show reports a job as it stands, with all its nodes sorted by ID, pending and running ones too.
func (c *Client) Show(ctx context.Context, id string, observer Observer) (Job, error) {
	r := &observation{observer: observer}
	last := ""
	err := c.retry(ctx, func(heard func()) error {
		return receive(ctx, c.api.ShowJob, &pb.ShowJobRequest{Id: id}, func(response *pb.ShowJobResponse) error {
			heard()
			if job := response.GetJob(); job != nil {
				return r.head(jobOf(job))
			}
			if node := response.GetNode(); node.GetNode() > last {
				last = node.Node
				return r.node(node)
			}
			return nil
		})
	})
	return r.job, err
}

// observation is what an observer has been told so far.
type observation struct {
	observer Observer
	job      Job
	nodes    int32
}

func (r *observation) head(job Job) error {
	if r.job.ID != "" {
		return nil
	}
	r.job = job
	if r.observer.Job == nil {
		return nil
	}
	return r.observer.Job(job)
}

func (r *observation) node(result *pb.NodeResult) error {
	r.nodes++
	if r.observer.Node == nil {
		return nil
	}
	node := wire.DecodeResult(result.Result)
	node.Rebooting = result.Rebooting
	if r.job.Kind == Ping && node.Status == report.NodeOK { // the master keeps only the status
		node.States = []report.State{{ID: "ping", Function: "test.ping", Name: result.Node, Status: report.OK, Comment: "pong", Changes: report.Changes{}}}
	}
	if result.Error != "" {
		node.Errors = append(node.Errors, diag.From(errors.New(result.Error))...)
	}
	return r.observer.Node(result.Node, node)
}

func (r *observation) progress(p *pb.JobProgress) {
	if r.observer.Progress == nil {
		return
	}
	progress := Progress{Counts: countsOf(p.Nodes), Position: p.Position}
	for _, id := range slices.Sorted(maps.Keys(p.Running)) {
		node := p.Running[id]
		progress.Running = append(progress.Running, NodeProgress{Node: id, Done: int(node.GetDone()), Total: int(node.GetTotal()), State: node.GetRunning()})
	}
	r.observer.Progress(progress)
}
