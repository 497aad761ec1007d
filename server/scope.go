package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

func denied(err error) error {
	if err == nil {
		return nil
	}
	return status.Error(codes.PermissionDenied, err.Error())
}

// checkScope refuses a call that would act on a node outside the caller's scope. It never narrows the list.
func (s *Server) checkScope(ctx context.Context, nodes ...*storepb.Node) error {
	ids := make([]string, len(nodes))
	for i, node := range nodes {
		ids[i] = node.Id
	}
	return denied(s.store.CheckScope(userOf(ctx), ids))
}

// checkTarget comes before a target is resolved: whether it reaches beyond a scope must not tell a limited operator
// what is in the grains or the pillar of other nodes.
func checkTarget(ctx context.Context, target string) error {
	if !fsm.IsLimited(userOf(ctx)) || target == "" {
		return nil
	}
	_, err := fsm.ParseScope(target)
	return denied(err)
}

// checkNamedSLS keeps a limited operator from putting on a node what the tree means for others.
func (s *Server) checkNamedSLS(ctx context.Context, job *storepb.Job, nodes []*storepb.Node) error {
	named := job.Spec.GetApply().GetSls()
	if !fsm.IsLimited(userOf(ctx)) || len(named) == 0 {
		return nil
	}
	whole := proto.CloneOf(job)
	whole.Spec.GetApply().Sls = nil
	for _, node := range nodes {
		given, err := s.catalog.Assign(ctx, whole, node)
		if err != nil {
			return fmt.Errorf("cannot tell what the top file gives %s: %w", node.Id, err)
		}
		for _, name := range named {
			if !slices.Contains(given.Sls, name) {
				return denied(fmt.Errorf("a limited operator may name only an SLS that the top file gives the node, and it does not give %s %.200q", node.Id, name))
			}
		}
	}
	return nil
}

// maySee reports whether a user may read a job. Others' jobs hold the results and the output of other nodes.
func maySee(user *pb.User, job *pb.Job) bool {
	return !fsm.IsLimited(user) || job.GetUser() == user.Name && !job.Started.AsTime().Before(user.Created.AsTime())
}

// scopedAPI is the operators' API, with limited operators kept to their own nodes and jobs.
type scopedAPI struct{ *operatorAPI }

// MissingBlobs asks a limited operator for nothing, and so confirms no guess at a pillar file either.
func (a scopedAPI) MissingBlobs(ctx context.Context, request *pb.MissingBlobsRequest) (*pb.MissingBlobsResponse, error) {
	if fsm.IsLimited(userOf(ctx)) {
		return &pb.MissingBlobsResponse{}, nil
	}
	return a.operatorAPI.MissingBlobs(ctx, request)
}

// CreateRevision only finds a limited operator's tree among the applied revisions.
func (a scopedAPI) CreateRevision(ctx context.Context, request *pb.CreateRevisionRequest) (*pb.CreateRevisionResponse, error) {
	if !fsm.IsLimited(userOf(ctx)) {
		return a.operatorAPI.CreateRevision(ctx, request)
	}
	found, err := a.store.FindApplied(userOf(ctx), request.Snapshot)
	return &pb.CreateRevisionResponse{Revision: found}, denied(err)
}

func (a scopedAPI) checkJob(ctx context.Context, id string) error {
	if user := userOf(ctx); fsm.IsLimited(user) && !maySee(user, a.store.Job(id)) {
		return denied(fmt.Errorf("%s has no job %.64q, and a limited operator sees nobody else's", user.Name, id))
	}
	return nil
}

func (a scopedAPI) ShowJob(request *pb.ShowJobRequest, stream pb.OperatorService_ShowJobServer) error {
	if err := a.checkJob(stream.Context(), request.Id); err != nil {
		return err
	}
	return a.operatorAPI.ShowJob(request, stream)
}

func (a scopedAPI) WatchJob(request *pb.WatchJobRequest, stream pb.OperatorService_WatchJobServer) error {
	if err := a.checkJob(stream.Context(), request.Id); err != nil {
		return err
	}
	return a.operatorAPI.WatchJob(request, stream)
}

func (a scopedAPI) GetNode(ctx context.Context, request *pb.GetNodeRequest) (*pb.GetNodeResponse, error) {
	if user := userOf(ctx); fsm.IsLimited(user) {
		if node := a.store.Node(request.Id); node == nil || a.checkScope(ctx, node) != nil {
			return nil, denied(fmt.Errorf("there is no node %.253q within %q, to which %s is limited", request.Id, user.Rights.Target, user.Name))
		}
	}
	return a.operatorAPI.GetNode(ctx, request)
}

// visibleNodes selects nodes for a list, once it is known which are online. A limited operator gets their own, unless
// they ask for others.
func (s *Server) visibleNodes(ctx context.Context, target string) ([]*storepb.Node, error) {
	if err := checkTarget(ctx, target); err != nil {
		return nil, err
	}
	if err := s.dispatcher.Refresh(ctx); err != nil {
		return nil, err
	}
	return s.selectNodes(ctx, s.store.Nodes(), cmp.Or(target, userOf(ctx).GetRights().GetTarget()), nil, false)
}
