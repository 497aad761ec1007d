package rotation

import (
	"context"
	"crypto/x509"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
	"kmaster/server/dispatch"
	"kmaster/server/fsm"
	"kmaster/server/keys"
)

// slowReissue is how long nodes may take before a wait suggests why.
const slowReissue = 30 * time.Second

// OwnCA is the kind of the CA by which masters, nodes and users know each other. Each master follows the phases in
// the state and confirms them, and asks its nodes to move; this only begins the phases and sees who is behind.
type OwnCA struct {
	Keyring    keys.Keyring
	Store      *cluster.Store
	Dispatcher *dispatch.Dispatcher

	mu   sync.Mutex
	seen map[string]time.Time // when each node that is behind was last online
}

// Order is after the seal key's.
func (*OwnCA) Order() Order { return OwnCAOrder }

// List returns the CA that issues.
func (o *OwnCA) List(context.Context) ([]*pb.Key, error) {
	authority := o.Store.State.Authority()
	der, generation := authority.Certificate, authority.Generation
	if authority.Phase == Reissue {
		der, generation = authority.Next.Certificate, generation+1
	}
	ca, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	key := &pb.Key{
		Kind: pki.OwnKind, Name: fsm.OwnCAName, Fingerprint: string(pki.PinOf(ca)), Version: generation + 1, HeldBy: heldByMasters(o.Store),
		Created: timestamppb.New(pki.Issued(ca)), Expires: timestamppb.New(ca.NotAfter), Behind: o.nodesBefore(authority.Generation),
	}
	if authority.Phase == Drop {
		key.Notes = o.notes(authority)
	}
	return []*pb.Key{key}, nil
}

// Begin makes the new CA in the first phase, and in the last leaves out only nodes that are offline at that moment.
func (o *OwnCA) Begin(ctx context.Context, step Step) (err error) {
	change := &storepb.ChangeAuthority{Rotation: step.Rotation.Id, Phase: step.Phase}
	switch {
	case step.Phase == Trust:
		change.Next, err = o.Keyring.NewAuthority()
	case step.Phase == Drop && step.Rotation.SkipOffline:
		_, change.LeftOut, err = o.nodesBehind(ctx)
	}
	if err != nil {
		return err
	}
	return o.Store.Commit(&storepb.Command{Change: &storepb.Command_ChangeAuthority{ChangeAuthority: change}})
}

// Advance only looks.
func (o *OwnCA) Advance(ctx context.Context, step Step) ([]*pb.RotationWait, error) {
	authority := o.Store.State.Authority()
	answering, silent := o.masters(authority.ConfirmedBy)
	waits := []*pb.RotationWait{{What: "masters", Names: answering}, {What: "offline masters", Names: silent, Offline: true}}
	if step.Phase != Drop {
		online, offline, err := o.nodesBehind(ctx)
		if err != nil {
			return nil, err
		}
		if step.Phase == Reissue {
			waits = append(waits, o.holderWaits(step.Rotation, online, offline)...)
		}
	}
	return slices.DeleteFunc(waits, func(wait *pb.RotationWait) bool { return len(wait.Names) == 0 }), nil
}

func (o *OwnCA) holderWaits(rotation *pb.Rotation, online, offline []string) []*pb.RotationWait {
	nodes := &pb.RotationWait{What: "nodes", Names: online}
	caller := &pb.RotationWait{What: "the credentials of the user who runs it"}
	if user := o.Store.User(rotation.AwaitedUser); user != nil && user.CaGeneration < fsm.NewestGeneration(o.Store.State.Authority()) {
		caller.Names = []string{rotation.AwaitedUser}
	}
	if began := fsm.OpenStep(rotation).GetStarted(); began != nil && time.Since(began.AsTime()) > slowReissue {
		nodes.Remedy = "upgrade a kminion of protocol 1; any other logs why it cannot move"
		caller.Remedy = "run the command again"
	}
	return []*pb.RotationWait{nodes, {What: "offline nodes", Names: offline, Offline: true}, caller}
}

// Finish has nothing to do.
func (*OwnCA) Finish(context.Context, Step) error { return nil }

// masters returns the addresses of the members, without some.
func (o *OwnCA) masters(without []string) (answering, silent []string) {
	for _, master := range o.Store.Masters() {
		switch {
		case slices.Contains(without, master.ID):
		case o.Store.Answers(master.ID):
			answering = append(answering, master.Address)
		default:
			silent = append(silent, master.Address)
		}
	}
	slices.Sort(answering)
	slices.Sort(silent)
	return answering, silent
}

// nodesBefore lists the nodes whose keys date from an earlier CA.
func (o *OwnCA) nodesBefore(generation uint32) (ids []string) {
	for _, node := range o.Store.Nodes() {
		if node.CaGeneration < generation {
			ids = append(ids, node.Id)
		}
	}
	return ids
}

// nodesBehind lists those that have yet to move. One that has only just left is online: it reconnects in order to move.
func (o *OwnCA) nodesBehind(ctx context.Context) (online, offline []string, err error) {
	if err := o.Dispatcher.Refresh(ctx); err != nil {
		return nil, nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	now, seen := time.Now(), map[string]time.Time{}
	for _, id := range o.nodesBefore(fsm.NewestGeneration(o.Store.State.Authority())) {
		if seen[id] = o.seen[id]; o.Dispatcher.Online(id) {
			seen[id] = now
		}
		if now.Sub(seen[id]) < wire.MaxRedial {
			online = append(online, id)
		} else {
			offline = append(offline, id)
		}
	}
	o.seen = seen
	return online, offline, nil
}
