package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
)

const removalWait = 10 * time.Second

type mastersAPI struct {
	pb.UnimplementedMastersServiceServer
	*Server
}

func (a *mastersAPI) ListMasters(context.Context, *pb.ListMastersRequest) (*pb.ListMastersResponse, error) {
	response := &pb.ListMastersResponse{ClusterVersion: a.store.ClusterVersion()}
	for _, m := range a.store.Masters() {
		response.Masters = append(response.Masters, &pb.MasterStatus{
			Id: m.ID, Address: m.Address, Leader: m.Leader, Voter: m.Voter, Reachable: a.store.Answers(m.ID), Version: a.store.VersionOf(m.ID),
		})
	}
	return response, nil
}

func (a *mastersAPI) RemoveMaster(ctx context.Context, request *pb.RemoveMasterRequest) (*pb.RemoveMasterResponse, error) {
	member := findMaster(a.store.Roster(), strings.TrimSpace(request.Master))
	if member == nil {
		return nil, fmt.Errorf("there is no master %.80q: give an ID or an address from `kmaster masters list`", request.Master)
	}
	if member.Status < storepb.MemberStatus_MEMBER_STATUS_LEAVING {
		if err := a.prepareRemoval(ctx, member, request.Force); err != nil {
			return nil, err
		}
		leave := &storepb.ChangeMaster{Id: member.Id, Status: storepb.MemberStatus_MEMBER_STATUS_LEAVING}
		if err := a.commit(ctx, &storepb.Command{Change: &storepb.Command_ChangeMaster{ChangeMaster: leave}}); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, removalWait, errors.New("the leader has yet to carry out the removal"))
	defer cancel()
	if err := a.store.AwaitRemoval(ctx, member.Id); err != nil && a.store.IsMember(member.Id) {
		return nil, fmt.Errorf("%w: %w", cluster.ErrNotCommitted, err)
	}
	return &pb.RemoveMasterResponse{Id: member.Id}, nil
}

// findMaster finds former masters too, so that a removal can be repeated. A present one at the same address comes first.
func findMaster(roster *storepb.Roster, name string) (found *storepb.Member) {
	for _, m := range roster.GetMembers() {
		named := strings.EqualFold(m.Id, name) || strings.EqualFold(m.Address, name)
		if named && (found == nil || found.Status == storepb.MemberStatus_MEMBER_STATUS_REMOVED) {
			found = m
		}
	}
	return found
}

// prepareRemoval makes sure that the masters that stay have a quorum, and that a quorum of them has every blob.
func (a *mastersAPI) prepareRemoval(ctx context.Context, member *storepb.Member, force bool) error {
	if member.Status == storepb.MemberStatus_MEMBER_STATUS_JOINING {
		return nil
	}
	staying := a.store.Staying(member.Id)
	if len(staying) == 0 {
		return fmt.Errorf("%s is the last master that votes", member.Id)
	}
	answering := slices.DeleteFunc(slices.Clone(staying), func(m cluster.Master) bool { return !a.store.AnswersNow(ctx, m.ID) })
	if len(answering) <= len(staying)/2 {
		return fmt.Errorf("without %s there would be no quorum, as only %d of the other %d masters answer: remove those that are gone first",
			member.Id, len(answering), len(staying))
	}
	err := a.shelves().Secure(ctx, staying, force)
	if err != nil && !errors.Is(err, cluster.ErrNoQuorum) && ctx.Err() == nil {
		return fmt.Errorf("%s may hold the only copy of a file: bring it back first, or pass --force to do without (%s)", member.Id, err.Error())
	}
	return err
}
