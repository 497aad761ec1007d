package rotation

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
	"kmaster/server/cluster/peers"
	"kmaster/server/fsm"
	"kmaster/server/keys"
)

const (
	// resealBatch bounds the bytes of one command, unless one value has more.
	resealBatch = 2 << 20
	// masterWait bounds a request to one master, which may have to write a snapshot.
	masterWait = time.Minute
)

// SealKey is the Kind of seal.key. The leader gives a new key to every master, seals the state anew, and then has every
// master drop the old key with all that it stores under it.
type SealKey struct {
	Store *cluster.Store
	Peers *peers.Pool
	Seal  *keys.SealKey

	// offered is the key on its way to the masters. It is kept nowhere else, so another leader makes its own.
	offered *storepb.AddSealKeyRequest
}

// Order is first, so that no new key is sealed with one that a removed master has.
func (*SealKey) Order() Order { return SealOrder }

// List returns the one key.
func (k *SealKey) List(context.Context) ([]*pb.Key, error) {
	kind, name := pki.SplitKeyID(fsm.SealKeyID)
	return []*pb.Key{{
		Kind: kind, Name: name, Fingerprint: hex.EncodeToString(k.Seal.ID()), Created: k.Store.SealKey().GetCreated(), HeldBy: heldByMasters(k.Store),
	}}, nil
}

func heldByMasters(store *cluster.Store) string {
	if count := len(store.Masters()); count > 1 {
		return fmt.Sprint(count, " masters")
	}
	return "1 master"
}

// Preview says what a phase would do.
func (k *SealKey) Preview(_ context.Context, step Step) ([]*pb.RotationEffect, error) {
	var masters []string
	for _, master := range k.Store.Masters() {
		masters = append(masters, master.Address)
	}
	slices.Sort(masters)
	switch step.Phase {
	case Trust:
		effects := []*pb.RotationEffect{{Text: "Every master stores a new key in its seal.key", Names: masters}}
		for _, wait := range k.silent(k.Store.Roster()) {
			effects = append(effects, &pb.RotationEffect{Text: "It waits for " + wait.What, Names: wait.Names, Warning: true})
		}
		return effects, nil
	case Reissue:
		return []*pb.RotationEffect{{Text: "The stored keys, --set values, arguments and workflows are sealed anew"}}, nil
	}
	return []*pb.RotationEffect{{Text: "Every master deletes the old key, and its older log and snapshots. A backup has its own key, and still restores", Names: masters}}, nil
}

// Begin has nothing to do: a phase may have to repeat those before it.
func (*SealKey) Begin(context.Context, Step) error { return nil }

// Finish has nothing to do.
func (*SealKey) Finish(context.Context, Step) error { return nil }

// Advance does what is left of the phases up to the step's. If a master is removed meanwhile, it starts over with
// another key, since that master may have this one.
func (k *SealKey) Advance(ctx context.Context, step Step) ([]*pb.RotationWait, error) {
	for ctx.Err() == nil {
		roster, state := k.Store.State.Roster(), k.Store.SealKey()
		var waits []*pb.RotationWait
		var err error
		switch {
		case state.GetRotation() != step.Rotation.Id || state.RemovedMasters != fsm.RemovedMasters(roster):
			waits, err = k.addKey(ctx, step, roster, state.GetId())
		case step.Phase == Trust, step.Phase == Reissue && state.Alone:
			return nil, nil
		case !state.Alone:
			err = k.reseal(step, state.Id)
		default:
			if waits, err = k.dropOthers(ctx, roster, state.Id); k.Store.State.Roster().GetEdition() == roster.GetEdition() {
				return waits, err
			}
		}
		if len(waits) > 0 || err != nil {
			return waits, err
		}
	}
	return nil, ctx.Err()
}

// silent returns a wait for the masters that do not answer, or have yet to leave.
func (k *SealKey) silent(roster *storepb.Roster) []*pb.RotationWait {
	var addresses []string
	for _, member := range fsm.CurrentMembers(roster) {
		if !k.Store.Answers(member.Id) || member.Status == fsm.Leaving {
			addresses = append(addresses, member.Address)
		}
	}
	if addresses == nil {
		return nil
	}
	return []*pb.RotationWait{{What: "masters that are down (start them, or run `kmaster masters remove`)", Names: slices.Sorted(slices.Values(addresses))}}
}

func (k *SealKey) addKey(ctx context.Context, step Step, roster *storepb.Roster, follows []byte) ([]*pb.RotationWait, error) {
	if waits := k.silent(roster); waits != nil {
		return waits, nil
	}
	offer := &storepb.AddSealKeyRequest{Secret: keys.NewSealSecret(), Term: k.Store.Term(), Edition: roster.GetEdition(), Follows: follows}
	if old := k.offered; old != nil && old.Term == offer.Term && old.Edition == offer.Edition && bytes.Equal(old.Follows, follows) {
		offer = old // a command that puts it in use may be on its way
	}
	k.offered = offer
	err := onEachMaster(ctx, k, roster, offer, SealService.AddSealKey, storepb.SealServiceClient.AddSealKey)
	if err != nil {
		return nil, err
	}
	use := &storepb.UseSealKey{Id: keys.SealKeyID(offer.Secret), Edition: offer.Edition, Follows: follows}
	return nil, k.commit(&storepb.ChangeSealKey{Rotation: step.Rotation.Id, Change: &storepb.ChangeSealKey_Use{Use: use}})
}

// reseal commits one batch, or that none is left.
func (k *SealKey) reseal(step Step, key []byte) error {
	batch, size := &storepb.Reseal{}, 0
	for _, value := range k.Store.Snapshot().NotUnder(key) {
		if size += len(value); size > resealBatch && len(batch.Sealed) > 0 {
			break
		}
		resealed, err := k.Seal.Reseal(value)
		if err != nil {
			return Failure(err.Error())
		}
		if resealed == nil {
			return Failure("the leader's seal.key lacks the key that is in use. " + keys.SealKeyRemedy)
		}
		batch.Sealed = append(batch.Sealed, resealed)
	}
	if len(batch.Sealed) == 0 {
		return k.commit(&storepb.ChangeSealKey{Rotation: step.Rotation.Id, Change: &storepb.ChangeSealKey_RetireOthers{RetireOthers: key}})
	}
	return k.commit(&storepb.ChangeSealKey{Rotation: step.Rotation.Id, Change: &storepb.ChangeSealKey_Reseal{Reseal: batch}})
}

func (k *SealKey) dropOthers(ctx context.Context, roster *storepb.Roster, key []byte) ([]*pb.RotationWait, error) {
	if waits := k.silent(roster); waits != nil {
		return waits, nil
	}
	read := k.Store.ReadIndex(ctx)
	if read.NotLeading {
		return nil, errors.New("another master leads")
	}
	for _, index := range []uint64{0, read.Index} {
		request := &storepb.DropSealKeysRequest{Keep: key, Index: index}
		if err := onEachMaster(ctx, k, roster, request, SealService.DropSealKeys, storepb.SealServiceClient.DropSealKeys); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (k *SealKey) commit(change *storepb.ChangeSealKey) error {
	return k.Store.Commit(&storepb.Command{Change: &storepb.Command_ChangeSealKey{ChangeSealKey: change}})
}

// onEachMaster asks every master in turn. This one is first, so that it has no old log to send to one that has cut its own.
func onEachMaster[Request, Response any](ctx context.Context, k *SealKey, roster *storepb.Roster, request Request,
	own func(SealService, context.Context, Request) (Response, error),
	other func(storepb.SealServiceClient, context.Context, Request, ...grpc.CallOption) (Response, error),
) error {
	members := fsm.CurrentMembers(roster)
	self := fsm.FindMember(roster, k.Store.ID)
	for _, member := range slices.Insert(slices.DeleteFunc(members, func(m *storepb.Member) bool { return m == self }), 0, self) {
		ctx, cancel := context.WithTimeout(ctx, masterWait)
		err := errors.New("it does not answer")
		if member == self {
			_, err = own(SealService{Store: k.Store, Seal: k.Seal}, ctx, request)
		} else if conn, answers := k.Peers.Conn(member.Id); answers {
			_, err = other(storepb.NewSealServiceClient(conn), ctx, request)
		}
		cancel()
		if err != nil {
			return fmt.Errorf("the master at %s: %w", member.GetAddress(), wire.Plain(err))
		}
	}
	return nil
}
