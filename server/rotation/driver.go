package rotation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/sets"
	"kmaster/internal/base/wait"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
)

const (
	sweepInterval = 200 * time.Millisecond
	pausePerNode  = 200 * time.Microsecond // a sweep looks at every node, so a large fleet gets fewer
	errorPause    = time.Second
	// reconnectTime is how long a new leader lets nodes find a master, before it leaves any out of a rotation that it has inherited.
	reconnectTime = 15 * time.Second
	// waitsInterval spaces out the entries of the Raft log that only report progress.
	waitsInterval = time.Second
	maxWaitNames  = 20
	maxWaitText   = 500
)

// Driver takes the open rotation through its steps. It keeps nothing that matters in memory, so any leader can take over.
type Driver struct {
	Store *cluster.Store
	Kinds Kinds
	Log   *slog.Logger
}

// term is one master's time as the leader.
type term struct {
	*Driver
	began      time.Time
	waitsShown time.Time
	listed     []listedKey // as they were when the step of listedFor was first seen
	listedFor  string
}

// Run works until ctx ends.
func (d *Driver) Run(ctx context.Context) {
	t := &term{Driver: d, began: time.Now()}
	for wait.Sleep(ctx, max(sweepInterval, time.Duration(d.Store.NodeCount())*pausePerNode)) == nil {
		rotation := d.Store.LatestRotation()
		if fsm.OpenStep(rotation) == nil || rotation.Error != "" {
			continue
		}
		if err := t.advance(ctx, rotation); err != nil && ctx.Err() == nil {
			t.report(rotation, err)
			_ = wait.Sleep(ctx, errorPause) // the loop sees the end of ctx
		}
	}
}

func (t *term) advance(ctx context.Context, rotation *pb.Rotation) error {
	step := fsm.OpenStep(rotation)
	parts, err := t.partsOf(ctx, rotation)
	if err != nil {
		return err
	}
	if step.Started == nil {
		return t.begin(ctx, rotation, parts)
	}
	var waits []*pb.RotationWait
	for _, p := range parts {
		more, err := p.kind.Advance(ctx, p.step)
		if err != nil {
			return err
		}
		waits = append(waits, more...)
	}
	var skipped []string
	for _, w := range waits {
		if !w.Offline || !rotation.SkipOffline || rotation.Started.AsTime().Before(t.began) && time.Since(t.began) < reconnectTime {
			return t.showWaits(rotation, waits)
		}
		skipped = sets.Union(skipped, w.Names)
	}
	for _, p := range parts {
		if err := p.kind.Finish(ctx, p.step); err != nil {
			return err
		}
	}
	return Commit(t.Store, rotation, &storepb.ChangeRotation{Change: &storepb.ChangeRotation_End{End: &storepb.EndRotationStep{Skipped: skipped}}})
}

func (t *term) partsOf(ctx context.Context, rotation *pb.Rotation) (_ []part, err error) {
	if at := fmt.Sprint(rotation.Id, " ", rotation.Position); at != t.listedFor {
		if t.listed, err = t.Kinds.list(ctx); err != nil {
			return nil, err
		}
		t.listedFor = at
	}
	return t.Kinds.partsOf(t.listed, rotation, fsm.OpenStep(rotation))
}

func (t *term) begin(ctx context.Context, rotation *pb.Rotation, parts []part) error {
	for _, p := range parts {
		if err := p.kind.Begin(ctx, p.step); err != nil {
			return err
		}
	}
	step := fsm.OpenStep(rotation)
	t.Log.Info("a rotation enters a phase", "rotation", rotation.Id, "phase", pki.PhaseName(step.Phase), "keys", step.Keys)
	return Commit(t.Store, rotation, &storepb.ChangeRotation{Change: &storepb.ChangeRotation_Begun{Begun: true}})
}

// report stops the rotation for a Failure. Any other error is tried again, and shown meanwhile.
func (t *term) report(rotation *pb.Rotation, cause error) {
	var err error
	if failure, stops := errors.AsType[Failure](cause); stops {
		t.Log.Error("a rotation has stopped; see `kmaster keys list`", "rotation", rotation.Id, "reason", failure)
		err = Commit(t.Store, rotation, &storepb.ChangeRotation{Change: &storepb.ChangeRotation_Stop{Stop: clip(string(failure))}})
	} else {
		t.Log.Warn("cannot go on with a rotation, and will try again", "rotation", rotation.Id, "error", cause)
		err = t.showWaits(rotation, []*pb.RotationWait{{What: "another try, after this error: " + cause.Error()}})
	}
	if err != nil {
		t.Log.Warn("cannot record the state of a rotation", "rotation", rotation.Id, "error", err)
	}
}

func (t *term) showWaits(rotation *pb.Rotation, waits []*pb.RotationWait) error {
	shown := &storepb.RotationWaits{}
	for _, w := range waits {
		names := slices.Sorted(slices.Values(w.Names))
		shown.Waits = append(shown.Waits, &pb.RotationWait{
			What: clip(w.What), Remedy: clip(w.Remedy), Offline: w.Offline, Count: int32(len(names)), Names: names[:min(len(names), maxWaitNames)],
		})
	}
	if proto.Equal(shown, &storepb.RotationWaits{Waits: rotation.Waits}) || time.Since(t.waitsShown) < waitsInterval {
		return nil
	}
	t.waitsShown = time.Now()
	return Commit(t.Store, rotation, &storepb.ChangeRotation{Change: &storepb.ChangeRotation_Waits{Waits: shown}})
}

func clip(text string) string {
	return strings.ToValidUTF8(fmt.Sprintf("%.*s", maxWaitText, text), "?")
}

// Commit makes a change to a rotation, unless it has moved on from where the caller saw it.
func Commit(store *cluster.Store, rotation *pb.Rotation, change *storepb.ChangeRotation) error {
	change.Id, change.Position = rotation.Id, rotation.Position
	return store.Commit(&storepb.Command{Change: &storepb.Command_ChangeRotation{ChangeRotation: change}})
}
