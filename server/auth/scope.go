package auth

import (
	"context"
	"fmt"

	"google.golang.org/grpc/codes"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
)

// A limited operator is one whose rights name a target, which is their scope. The checks here pass every other user.

// IsLimited reports whether the caller is a limited operator.
func IsLimited(ctx context.Context) bool { return fsm.IsLimited(User(ctx)) }

// IsRoot reports whether a user can run any program on any node, and so can read every file anyway.
func IsRoot(user *pb.User) bool {
	role := user.GetRights().GetRole()
	return !fsm.IsLimited(user) && (role == fsm.Operator || role == fsm.Admin)
}

// Denied makes an error, unless it is nil, a refusal for who the caller is.
func Denied(err error) error {
	if err == nil {
		return nil
	}
	return wire.Status(codes.PermissionDenied, err)
}

// CheckScope refuses a call that would act on a node outside the caller's scope. It never narrows the list.
func CheckScope(ctx context.Context, store *cluster.Store, nodes ...*storepb.Node) error {
	ids := make([]string, len(nodes))
	for i, node := range nodes {
		ids[i] = node.Id
	}
	return Denied(store.CheckScope(User(ctx), ids))
}

// CheckTarget comes before a target is resolved: whether it reaches beyond a scope must not tell a limited operator
// what is in the grains or the pillar of other nodes.
func CheckTarget(ctx context.Context, target string) error {
	if !IsLimited(ctx) || target == "" {
		return nil
	}
	_, err := fsm.ParseScope(target)
	return Denied(err)
}

// MaySee reports whether a user may read a job. Others' jobs hold the results and the output of other nodes.
func MaySee(user *pb.User, job *pb.Job) bool {
	return !fsm.IsLimited(user) || job.GetUser() == user.Name && !job.Started.AsTime().Before(user.Created.AsTime())
}

// CheckWork refuses work that the caller may not ask for on any node. The rule is the state machine's.
func CheckWork(ctx context.Context, store *cluster.Store, job *storepb.Job) error {
	return Denied(store.CheckWork(User(ctx), job))
}

// CheckJob refuses a limited operator a job that is not theirs, whether or not it exists.
func CheckJob(ctx context.Context, store *cluster.Store, id string) error {
	if user := User(ctx); fsm.IsLimited(user) && !MaySee(user, store.Job(id)) {
		return Denied(fmt.Errorf("%s has no job %.64q, and a limited operator sees nobody else's", user.Name, id))
	}
	return nil
}

// CheckNode refuses a limited operator a node outside their scope, whether or not it exists.
func CheckNode(ctx context.Context, store *cluster.Store, id string) error {
	user := User(ctx)
	if !fsm.IsLimited(user) {
		return nil
	}
	if node := store.Node(id); node == nil || CheckScope(ctx, store, node) != nil {
		return Denied(fmt.Errorf("there is no node %.253q within %q, to which %s is limited", id, user.Rights.Target, user.Name))
	}
	return nil
}
