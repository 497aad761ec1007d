package minion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/minion/publish"
	pb "kmaster/proto/kmaster/v1"
)

const (
	// DefaultMineInterval is the time between refreshes of the mine, as in Salt.
	DefaultMineInterval = time.Hour
	// refreshTimeout outlasts an election. It is short because jobs, results and undos wait for a refresh that nobody has asked for.
	refreshTimeout = 10 * time.Second
)

var errNoMine = errors.New("the master is of an earlier release, whose mine has only what it works out from grains")

// mineStore returns the store that is the masters. Each change takes the node's grains along, from which they answer the rest.
func (d Daemon) mineStore(conn *wire.Conn, timeout time.Duration, retry func(context.Context, func() error) error) publish.Store {
	return func(ctx context.Context, change *pb.MineChange) (response *pb.ChangeMineResponse, err error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		request := &pb.ChangeMineRequest{Change: change}
		if grains, err := d.encodedGrains(); err == nil { // an apply reports the fault
			request.Grains = grains
		}
		err = retry(ctx, func() (err error) {
			response, err = pb.NewMineServiceClient(conn).ChangeMine(ctx, request)
			if status.Code(err) != codes.Unimplemented {
				return err
			}
			if len(change.GetEntries()) > 0 || change.GetFlush() || change.GetDelete() != "" {
				return errNoMine
			}
			return nil
		})
		if transient(err) {
			return nil, fmt.Errorf("no master has confirmed the change of the mine: %w", wire.Plain(err))
		}
		return response, wire.Plain(err)
	}
}

// briefMineStore is for what must go on without a master.
func (d Daemon) briefMineStore(conn *wire.Conn) publish.Store {
	return d.mineStore(conn, refreshTimeout, func(ctx context.Context, call func() error) error { return retry(ctx, conn, call) })
}

func (c *masterClient) mineStore() publish.Store {
	return c.worker.mineStore(c.conn, masterTimeout, c.call)
}

// minePillar is for a call that refreshes the mine.
func (c *masterClient) minePillar(ctx context.Context) (*value.Dict, error) {
	ctx, cancel := context.WithTimeout(ctx, masterTimeout)
	defer cancel()
	var response *pb.FetchMinePillarResponse
	err := c.call(ctx, func() (err error) {
		response, err = pb.NewMineServiceClient(c.conn).FetchMinePillar(ctx, &pb.FetchMinePillarRequest{Job: c.job})
		return err
	})
	if err != nil || response.Pillar == nil {
		return value.NewDict(), wire.Plain(err)
	}
	return wire.DecodeDict(response.Pillar)
}

// runRefreshing runs an apply between two refreshes: one so that its templates find the node's own results, and one
// so that other nodes find what it has changed. A refresh that fails is a warning.
func (w *worker) runRefreshing(ctx context.Context, job converge.Job, assignment *pb.Assignment) converge.Outcome {
	if assignment.DryRun {
		return converge.Run(ctx, job)
	}
	publisher, deleted, own := job.Publisher(), false, job.MineStore
	publisher.Store = w.briefMineStore(w.conn)
	job.MineStore = func(ctx context.Context, change *pb.MineChange) (*pb.ChangeMineResponse, error) {
		deleted = deleted || change.Flush || change.Delete != ""
		return own(ctx, change)
	}
	published, _ := mine.PublishedBy(job.Pillar) // those who ask are told of its fault
	var failure error
	if published.NeedsNode() || assignment.HasMine {
		_, failure = publisher.Refresh(ctx, job.Grains, false)
	}
	outcome := converge.Run(ctx, job)
	switch {
	case ctx.Err() != nil:
		return outcome
	case published.NeedsNode() && outcome.MayHaveChanged() && !deleted:
		_, failure = publisher.Refresh(ctx, cmp.Or(outcome.LaterGrains, job.Grains), false)
	case outcome.LaterGrains != nil:
		w.sendGrains(ctx)
	}
	for _, problem := range diag.From(failure) {
		problem.Message = "the mine is not refreshed: " + value.MaskOf(job.Pillar).Text(problem.Message)
		outcome.Warnings = append(outcome.Warnings, problem)
	}
	return outcome
}

// sendGrains gives the masters the grains that a job has written. They would otherwise have them with the next job, or
// once a target needs them.
func (w *worker) sendGrains(ctx context.Context) {
	if _, err := w.briefMineStore(w.conn)(ctx, nil); err != nil {
		w.Log.Warn("cannot send the grains", "error", err)
	}
}

// firstRefresh spreads the refreshes of a fleet that starts together.
func (d Daemon) firstRefresh() time.Duration {
	return min(d.mineInterval(), time.Minute+rand.N(time.Minute))
}

func (d Daemon) mineInterval() time.Duration { return cmp.Or(d.MineInterval, DefaultMineInterval) }

// refreshMine is the refresh between jobs. It returns the time until the next.
func (w *worker) refreshMine(ctx context.Context) time.Duration {
	asking, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	inputs, err := w.mine.FetchMinePillar(asking, &pb.FetchMinePillarRequest{})
	switch {
	case status.Code(err) == codes.Unimplemented:
		return w.mineInterval()
	case transient(err): // the link logs outages
		return w.firstRefresh()
	case err == nil:
		err = w.refreshWith(ctx, inputs)
	}
	if err != nil && ctx.Err() == nil {
		w.Log.Warn("cannot refresh the mine", "error", wire.Plain(err))
	}
	return w.mineInterval()
}

func (w *worker) refreshWith(ctx context.Context, inputs *pb.FetchMinePillarResponse) error {
	if inputs.Pillar == nil {
		return nil
	}
	grains, err := w.loadGrains()
	if err != nil {
		return err
	}
	nodefacts.Facts{ID: w.ID, Roles: inputs.Roles, Provider: inputs.Provider, Number: int(inputs.Number), Addresses: inputs.Addresses}.Assign(grains)
	job := converge.Job{Root: w.Root, DataDir: w.DataDir, MineStore: w.briefMineStore(w.conn)}
	job.MinePillar = func(context.Context) (*value.Dict, error) { return wire.DecodeDict(inputs.Pillar) }
	_, err = job.Publisher().Refresh(ctx, grains, false)
	return err
}
