package auth

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
)

// AsUserOf returns a context in which the caller is a workflow's user, with the rights that they have now.
func AsUserOf(ctx context.Context, store *cluster.Store, workflow *storepb.Workflow) (context.Context, error) {
	who := principal{Identity: pki.Identity{Role: pki.User, Name: workflow.User}, user: store.User(workflow.User)}
	switch user := who.user.GetUser(); {
	case fsm.IsMastersOwn(who.Name):
	case user == nil || !bytes.Equal(who.user.KeyHash, workflow.UserKey):
		return nil, fmt.Errorf("the user %s was removed", who.Name)
	case user.Expires != nil && time.Now().After(user.Expires.AsTime()):
		return nil, Expired(who.Name, user.Expires.AsTime(), time.Now())
	case user.Rights.GetRole() == fsm.Viewer:
		return nil, fmt.Errorf("this needs %s, and %s has become a viewer", operators, who.Name)
	}
	return context.WithValue(ctx, principalKey{}, who), nil
}

// MaySeeWorkflow is MaySee for a workflow, which may be nil.
func MaySeeWorkflow(user *pb.User, workflow *storepb.Workflow) bool {
	return MaySee(user, &pb.Job{User: workflow.GetUser(), Started: workflow.GetStarted()})
}
