package rotation

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/assign"
	"kmaster/server/cluster"
	"kmaster/server/dispatch"
	"kmaster/server/fsm"
	"kmaster/server/keys"
	"kmaster/server/work"
)

// Tree is the Kind of the named CAs and shared keys. It only moves them from phase to phase, and runs the tree's
// workflows: package scheduler submits the jobs that take a phase to the nodes.
type Tree struct {
	Store      *cluster.Store
	Keyring    keys.Keyring
	Assigner   *assign.Assigner
	Dispatcher *dispatch.Dispatcher
	Jobs       *work.Jobs
}

// Order implements Kind.
func (*Tree) Order() Order { return TreeOrder }

// List implements Kind.
func (t *Tree) List(context.Context) (all []*pb.Key, err error) {
	for _, id := range t.Store.TreeKeyIDs() {
		key, err := describe(t.Store.TreeKey(id))
		if err != nil {
			return nil, err
		}
		for _, holder := range t.holders(id) {
			key.Nodes = append(key.Nodes, holder.Node)
			if holder.Behind {
				key.Behind = append(key.Behind, holder.Node)
			}
		}
		all = append(all, key)
	}
	return all, nil
}

func describe(stored fsm.TreeKey) (*pb.Key, error) {
	signer := stored.Signer()
	sum := sha256.Sum256(signer.Public)
	key := &pb.Key{Version: stored.Current, Created: signer.Created, Fingerprint: hex.EncodeToString(sum[:])}
	key.Kind, key.Name = pki.SplitKeyID(stored.Id)
	if signer.Symmetric {
		key.Fingerprint = hex.EncodeToString(signer.Public)
	}
	if key.Kind == pki.CAKind {
		cert, err := x509.ParseCertificate(signer.Public)
		if err != nil {
			return nil, err
		}
		key.Created, key.Expires = timestamppb.New(pki.Issued(cert)), timestamppb.New(cert.NotAfter)
	}
	return key, nil
}

// holders leaves out the nodes that have not said what they hold, but whose revisions could not have given them the key.
func (t *Tree) holders(id string) []fsm.KeyHolder {
	return slices.DeleteFunc(t.Store.KeyHolders(id), func(holder fsm.KeyHolder) bool {
		node := t.Store.Node(holder.Node)
		return len(holder.Uses) == 0 && !slices.ContainsFunc(holder.Unsure, func(revision string) bool { return t.Assigner.MayHold(revision, node, id) })
	})
}

// Begin implements Kind.
func (t *Tree) Begin(_ context.Context, step Step) error {
	for _, id := range step.Keys {
		if key := t.Store.TreeKey(id); step.Phase == Trust && key.Rotation != step.Rotation.Id {
			if err := t.Keyring.MakeNextVersion(key); err != nil {
				return err
			}
		}
	}
	return Commit(t.Store, step.Rotation, &storepb.ChangeRotation{Change: &storepb.ChangeRotation_AdvanceKeys{AdvanceKeys: &storepb.AdvanceKeys{Keys: step.Keys}}})
}

// Advance implements Kind.
func (t *Tree) Advance(ctx context.Context, step Step) ([]*pb.RotationWait, error) {
	progress := t.Store.ProgressOfPhase(step.Keys)
	if len(progress.Failed) > 0 {
		return nil, Fail("%s has failed to take up the keys: see `kmaster nodes`", progress.Failed[0])
	}
	waits := t.waitsForNodes(step, progress)
	if slices.ContainsFunc(waits, func(w *pb.RotationWait) bool { return !w.Offline || !step.Rotation.SkipOffline }) {
		return waits, nil
	}
	more, err := t.runHooks(ctx, step)
	return append(waits, more...), err
}

func (t *Tree) waitsForNodes(step Step, progress fsm.PhaseProgress) (waits []*pb.RotationWait) {
	var offline []string
	online := func(nodes []string) (found []string) {
		for _, node := range nodes {
			if t.Dispatcher.Online(node) {
				found = append(found, node)
			} else {
				offline = append(offline, node)
			}
		}
		return found
	}
	due, others := online(progress.Due), []*pb.RotationWait{
		{What: "other jobs or workflows", Names: online(slices.Concat(progress.Busy, progress.Applying))},
		{What: "the removal of nodes", Names: online(progress.Removing)},
		{What: "nodes whose desired state is from a backup", Remedy: "apply the tree to them", Names: online(progress.Restored)},
	}
	others = append(others, &pb.RotationWait{What: "offline nodes", Names: offline, Offline: true})
	switch {
	case progress.Job != "":
		waits = append(waits, &pb.RotationWait{What: "the job " + progress.Job, Names: due})
	case len(due) > 0 && (len(offline) == 0 || step.Rotation.SkipOffline): // otherwise none starts
		waits = append(waits, &pb.RotationWait{What: "a job", Names: due})
	}
	return append(waits, slices.DeleteFunc(others, func(w *pb.RotationWait) bool { return len(w.Names) == 0 })...)
}

// Finish implements Kind. The old versions have gone at the start of the last phase.
func (*Tree) Finish(context.Context, Step) error { return nil }
