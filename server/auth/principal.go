package auth

import (
	"context"
	"net"

	"google.golang.org/grpc/peer"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
)

// principal is a caller whose certificate the cluster still honours.
type principal struct {
	pki.Identity
	user *storepb.User // nil for a node or a master
}

type principalKey struct{}

func principalOf(ctx context.Context) principal {
	who, _ := ctx.Value(principalKey{}).(principal)
	return who
}

// Caller names the user, node or master behind a call that was authorized. It is the only source of a caller's identity.
func Caller(ctx context.Context) string { return principalOf(ctx).Name }

// User returns the user behind a call, as it was when the call was authorized. It is nil for any other caller.
func User(ctx context.Context) *pb.User { return principalOf(ctx).user.GetUser() }

// Source returns the address that a call came from.
func Source(ctx context.Context) string {
	if p, ok := peer.FromContext(ctx); ok {
		if address, ok := p.Addr.(*net.TCPAddr); ok {
			return address.IP.String()
		}
	}
	return ""
}

// Commit records a change in the calling user's name. The state machine checks the user again, and audits it.
func Commit(ctx context.Context, store *cluster.Store, command *storepb.Command) error {
	who := principalOf(ctx)
	command.User, command.UserKey = who.Name, who.user.GetKeyHash()
	return store.Commit(command)
}

// Audit records what the calling user is about to be given, where no other command would.
func Audit(ctx context.Context, store *cluster.Store, event *storepb.AuditEvent) error {
	return Commit(ctx, store, &storepb.Command{Change: &storepb.Command_AuditEvent{AuditEvent: event}})
}
