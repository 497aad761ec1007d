package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/blobsync"
	"kmaster/server/cluster"
)

const removalWait = 10 * time.Second

type mastersService struct {
	pb.UnimplementedMastersServiceServer
	store  *cluster.Store
	copies blobsync.Stores
}

func (s *mastersService) ListMasters(context.Context, *pb.ListMastersRequest) (*pb.ListMastersResponse, error) {
	response := &pb.ListMastersResponse{ClusterVersion: s.store.ClusterVersion()}
	for _, m := range s.store.Masters() {
		response.Masters = append(response.Masters, &pb.MasterStatus{
			Id: m.ID, Address: m.Address, Leader: m.Leader, Voter: m.Voter, Reachable: s.store.Answers(m.ID), Version: s.store.VersionOf(m.ID),
		})
	}
	return response, nil
}

func (s *mastersService) RemoveMaster(ctx context.Context, request *pb.RemoveMasterRequest) (*pb.RemoveMasterResponse, error) {
	member := findMaster(s.store.Roster(), strings.TrimSpace(request.Master))
	if member == nil {
		return nil, fmt.Errorf("there is no master %.80q: give an ID or an address from `kmaster masters list`", request.Master)
	}
	if member.Status < storepb.MemberStatus_MEMBER_STATUS_LEAVING {
		if err := s.prepareRemoval(ctx, member, request.Force); err != nil {
			return nil, err
		}
		leave := &storepb.ChangeMaster{Id: member.Id, Status: storepb.MemberStatus_MEMBER_STATUS_LEAVING}
		if err := auth.Commit(ctx, s.store, &storepb.Command{Change: &storepb.Command_ChangeMaster{ChangeMaster: leave}}); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, removalWait, errors.New("the leader has yet to carry out the removal"))
	defer cancel()
	if err := s.store.AwaitRemoval(ctx, member.Id); err != nil && s.store.IsMember(member.Id) {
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
func (s *mastersService) prepareRemoval(ctx context.Context, member *storepb.Member, force bool) error {
	if member.Status == storepb.MemberStatus_MEMBER_STATUS_JOINING {
		return nil
	}
	staying := s.store.Staying(member.Id)
	if len(staying) == 0 {
		return fmt.Errorf("%s is the last master that votes", member.Id)
	}
	answering := slices.DeleteFunc(slices.Clone(staying), func(m cluster.Master) bool { return !s.store.AnswersNow(ctx, m.ID) })
	if len(answering) <= len(staying)/2 {
		return fmt.Errorf("without %s there would be no quorum, as only %d of the other %d masters answer: remove those that are gone first",
			member.Id, len(answering), len(staying))
	}
	err := s.copies.Secure(ctx, staying, force)
	if err != nil && !errors.Is(err, cluster.ErrNoQuorum) && ctx.Err() == nil {
		return fmt.Errorf("%s may hold the only copy of a file: bring it back first, or pass --force to do without (%s)", member.Id, err.Error())
	}
	return err
}
