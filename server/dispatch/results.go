package dispatch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"kmaster/internal/api/blob"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/blobsync"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
)

// A pack is closed once it is this large.
const packSize = 16 << 20

type result struct {
	job, node string
	*pb.Result
	unstarted bool
}

// End commits a node's result, after its detail is durable on a quorum.
func (d *Dispatcher) End(ctx context.Context, job, node string, r *pb.Result) error {
	d.Answered(node)
	return d.results.add(ctx, result{job: job, node: node, Result: r})
}

// EndUnstarted is End for a task that cannot start. It changes nothing if the task has started meanwhile.
func (d *Dispatcher) EndUnstarted(ctx context.Context, job, node string, r *pb.Result) error {
	return d.results.add(ctx, result{job: job, node: node, Result: r, unstarted: true})
}

// commitResults stores a group's details as one blob, so that a whole fleet's results cost a few syncs.
func (d *Dispatcher) commitResults(ctx context.Context, results []result) error {
	var tasks []*storepb.Task
	var pack []byte
	var packed []*storepb.DetailRef
	offsets := map[[sha256.Size]byte]int64{} // in the pack, which has equal details once
	for i, r := range results {
		task := &storepb.Task{
			Job: r.job, Node: r.node, Status: r.Status, Upkeep: r.Upkeep, Unstarted: r.unstarted, UnreadSetKeys: r.UnreadSetKeys,
			Counts: &pb.StateCounts{Total: r.Counts.GetTotal(), Changed: r.Counts.GetChanged(), Failed: r.Counts.GetFailed()},
		}
		tasks = append(tasks, task)
		if r.Undone {
			task.Undo = storepb.UndoStep_UNDO_STEP_ANSWERED
		}
		if len(r.Detail) > 0 { // a ping has none
			sum := sha256.Sum256(r.Detail)
			if _, stored := offsets[sum]; !stored {
				offsets[sum], pack = int64(len(pack)), append(pack, r.Detail...)
			}
			task.Detail = &storepb.DetailRef{Offset: offsets[sum], Size: int64(len(r.Detail)), Hash: sum[:]}
			packed = append(packed, task.Detail)
		}
		if len(pack) == 0 || len(pack) < packSize && i+1 < len(results) {
			continue
		}
		if err := d.storePack(ctx, pack, packed); err != nil {
			return err
		}
		pack, packed = pack[:0], packed[:0]
		clear(offsets)
	}
	return d.endTasks(tasks)
}

func (d *Dispatcher) storePack(ctx context.Context, pack []byte, details []*storepb.DetailRef) error {
	hash, err := d.Packs.Put(pack)
	if err == nil {
		err = d.PackCopies.Spread(ctx, []string{hash})
	}
	if err != nil {
		d.Log.Error("cannot store results", "error", err)
		return fmt.Errorf("%w: %w", cluster.ErrNotCommitted, err)
	}
	for _, detail := range details {
		detail.Pack = hash
	}
	return nil
}

// Result returns a task as its node reported it. If the detail is lost, the status stands and the result says so.
// It fails only where another master may do better.
func (d *Dispatcher) Result(ctx context.Context, task *storepb.Task) (*pb.NodeResult, error) {
	r := &pb.NodeResult{Node: task.Node, Error: task.Error, Rebooting: fsm.IsRebooting(task), Result: &pb.Result{Status: task.Status, Counts: task.Counts}}
	if task.Detail == nil {
		return r, nil
	}
	var err error
	if r.Result.Detail, err = d.readDetail(task.Detail); err != nil && !d.Store.Lone() {
		d.Packs.Intact(task.Detail.Pack) // drops a damaged copy
		if err = d.PackCopies.Fetch(ctx, []string{task.Detail.Pack}); err == nil {
			r.Result.Detail, err = d.readDetail(task.Detail)
		} else if !errors.Is(err, blobsync.ErrLost) {
			return nil, err
		}
	}
	if err != nil {
		r.Error = "the master cannot read the detail of this result: " + err.Error()
	}
	return r, nil
}

func (d *Dispatcher) readDetail(ref *storepb.DetailRef) ([]byte, error) {
	pack, err := d.Packs.OpenUnverified(ref.Pack)
	if err != nil {
		return nil, err
	}
	defer pack.Close()
	detail := make([]byte, ref.Size)
	if _, err := pack.ReadAt(detail, ref.Offset); err != nil {
		return nil, err
	}
	if sum := sha256.Sum256(detail); !bytes.Equal(sum[:], ref.Hash) {
		return nil, blob.ErrDamaged
	}
	return detail, nil
}
