package server

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/dispatch"
	"kmaster/server/fsm"
)

// minionAPI trusts nothing that a node sends.
type minionAPI struct {
	pb.UnimplementedMinionServiceServer
	*Server
	fetched fetchedJobs
}

func (a *minionAPI) Attach(stream pb.MinionService_AttachServer) error {
	ctx := stream.Context()
	node := caller(ctx)
	protocol, err := wire.AgreeProtocol(ctx)
	if err != nil {
		return err
	}
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if first.GetHello() == nil {
		return errors.New("the stream must open with a hello")
	}
	if err := a.updateGrains(node, first.GetHello().Grains); err != nil {
		return err
	}
	from, _ := peer.FromContext(ctx)
	session := a.dispatcher.Attach(node, from.Addr.String(), protocol)
	defer session.Detach()
	if err := a.dispatcher.Announce(ctx); err != nil {
		return err
	}
	told := &pb.MasterAddresses{Addresses: a.dispatcher.Masters()}
	welcome := &pb.Welcome{Protocol: protocol, HeartbeatInterval: durationpb.New(a.dispatcher.HeartbeatInterval()), Masters: told}
	welcome.Latest = fsm.LatestApply(a.store.Node(node))
	if err := stream.Send(&pb.AttachResponse{Message: &pb.AttachResponse_Welcome{Welcome: welcome}}); err != nil {
		return err
	}

	gone := make(chan error, 1)
	drift := a.drift.Open(node)
	defer drift.Close()
	go func() { gone <- a.receive(stream, session, node, drift) }()
	for {
		select {
		case err := <-gone:
			return err
		case err := <-session.Dropped:
			return err
		case <-a.dispatcher.Stranded():
			return dispatch.ErrStranded
		case <-session.Wake:
		}
		if _, err := a.authenticate(ctx); err != nil {
			return err
		}
		if addresses := a.dispatcher.Masters(); !slices.Equal(addresses, told.Addresses) {
			told = &pb.MasterAddresses{Addresses: addresses}
			if err := stream.Send(&pb.AttachResponse{Message: &pb.AttachResponse_Masters{Masters: told}}); err != nil {
				return err
			}
		}
		if err := a.sendRequests(stream, session, node); err != nil {
			return err
		}
	}
}

// sendRequests sends what the node has yet to be asked and offered.
func (a *minionAPI) sendRequests(stream pb.MinionService_AttachServer, session *dispatch.Session, node string) error {
	if number := session.NewQuestion(); number != 0 {
		known := sha256.Sum256(a.store.Node(node).GetGrains())
		question := &pb.GrainsQuestion{Number: number, KnownHash: known[:]}
		if err := stream.Send(&pb.AttachResponse{Message: &pb.AttachResponse_AskGrains{AskGrains: question}}); err != nil {
			return err
		}
	}
	offers := session.NewOffers()
	if probe := session.Probe(); probe != nil {
		offers = slices.Insert(offers, 0, probe)
	}
	for _, offer := range offers {
		if err := stream.Send(&pb.AttachResponse{Message: &pb.AttachResponse_Offer{Offer: offer}}); err != nil {
			return err
		}
	}
	return nil
}

func (a *minionAPI) receive(stream pb.MinionService_AttachServer, session *dispatch.Session, node string, drift *dispatch.DriftSlot) error {
	for {
		request, err := stream.Recv()
		switch {
		case err != nil:
		case request.GetDrift() != nil:
			err = drift.Put(request.GetDrift())
		case request.GetGrains() != nil:
			err = a.takeGrains(session, node, request.GetGrains())
		case request.GetPong() != "":
			if !session.TakePong(request.GetPong()) {
				err = a.takePong(stream.Context(), node, request.GetPong())
			}
		default:
			err = a.takeHeartbeat(node, request.GetHeartbeat())
		}
		if err != nil {
			return err
		}
	}
}

func (a *minionAPI) takeGrains(session *dispatch.Session, node string, answer *pb.GrainsAnswer) error {
	if err := a.updateGrains(node, answer.Grains); err != nil {
		return err
	}
	fault := ""
	if answer.Error != "" {
		fault = fmt.Sprintf("it cannot gather them (%.200q)", answer.Error)
	}
	session.TakeGrains(answer.Number, fault)
	return nil
}

// takePong stores no detail, since every pong is the same.
func (a *minionAPI) takePong(ctx context.Context, node, id string) error {
	if job, task := a.store.Task(id, node); job.GetSpec().GetPing() == nil || fsm.Status(task) != report.NodePending {
		return nil // a repeat, or too late
	}
	if err := twinsError(node, a.dispatcher.AwaitTwins(ctx, node)); err != nil {
		return a.dispatcher.End(ctx, id, node, wire.Failure(report.NodeFailed, err))
	}
	return a.dispatcher.End(ctx, id, node, &pb.Result{Status: string(report.NodeOK), Counts: &pb.StateCounts{Total: 1}})
}

func (a *minionAPI) takeHeartbeat(node string, beat *pb.Heartbeat) error {
	if err := wire.CheckID("job", beat.GetJob()); err != nil {
		return err
	}
	progress := beat.GetProgress()
	a.dispatcher.Beat(node, &pb.Heartbeat{Job: beat.Job, Progress: &pb.Progress{
		Done: progress.GetDone(), Total: progress.GetTotal(), Running: fmt.Sprintf("%.200s", progress.GetRunning()),
	}})
	return nil
}

// updateGrains writes to the log only if the grains have changed. Empty grains mean that there is no news.
func (a *minionAPI) updateGrains(node string, grains []byte) error {
	if len(grains) == 0 || bytes.Equal(grains, a.store.Node(node).GetGrains()) {
		return nil
	}
	if _, err := wire.DecodeGrains(grains); err != nil {
		return err
	}
	return a.store.Commit(&storepb.Command{Change: &storepb.Command_SetGrains{SetGrains: &storepb.SetGrains{Node: node, Grains: grains}}})
}

// started reports whether the node claimed the task and has not yet reported on it.
func started(task *storepb.Task) bool {
	return fsm.Status(task) == report.NodeRunning && !fsm.IsUndo(task) || task.GetPresumed()
}

func (a *minionAPI) Report(ctx context.Context, request *pb.ReportRequest) (*pb.ReportResponse, error) {
	node := caller(ctx)
	job, task := a.store.Task(request.Job, node)
	switch {
	case request.Result.GetUndone() && fsm.IsUndoable(job.GetSpec().GetApply()) && task != nil:
		return &pb.ReportResponse{}, a.takeUndo(ctx, task, request.Result)
	case fsm.IsUndo(task): // the result of the undo will include it
	case started(task) && a.leavesNoStates(ctx, job, node, request.Result):
		return &pb.ReportResponse{}, a.dispatcher.End(ctx, job.Id, node, wire.Failure(report.NodeFailed, errLostStates))
	case started(task):
		return &pb.ReportResponse{}, a.dispatcher.End(ctx, job.Id, node, a.maskExec(ctx, job, node, checkedResult(request.Result)))
	case task == nil, fsm.Status(task) == report.NodePending:
		return nil, wire.WithCode(wire.ResultUnwanted, errors.New("this node was not assigned that job"))
	}
	return &pb.ReportResponse{}, nil // a repeat
}

// checkedResult fails a node whose result is malformed. Refusing it would leave the job waiting.
func checkedResult(result *pb.Result) *pb.Result {
	final := []report.NodeStatus{report.NodeOK, report.NodeChanged, report.NodeFailed, report.NodeInterrupted}
	if !slices.Contains(final, report.NodeStatus(result.GetStatus())) {
		return wire.Failure(report.NodeFailed, fmt.Errorf("the node reported the invalid status %.20q", result.GetStatus()))
	}
	if len(result.Detail) > wire.MaxDetail {
		return wire.Failure(report.NodeFailed, fmt.Errorf("the node's result is past the result limit of %d MiB", wire.MaxDetail>>20))
	}
	var err error
	if result.Upkeep, err = checkedUpkeep(result.Upkeep); err != nil {
		return wire.Failure(report.NodeFailed, err)
	}
	result.Undone = false
	return result
}
