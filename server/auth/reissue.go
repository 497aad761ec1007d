package auth

import (
	"context"
	"encoding/hex"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
)

// A certificate from a rotation names the key that it replaces, so the masters store nothing until its holder calls
// with it. A holder that dies before it has stored the certificate asks again, and one that dies afterwards is known.

// replaces reports whether the caller's certificate was issued in the place of the key with that hash.
func (p principal) replaces(keyHash []byte) bool {
	return len(keyHash) > 0 && p.Replaces == hex.EncodeToString(keyHash)
}

// Successor returns what the certificate for the new key of a calling node or user must say.
func Successor(ctx context.Context, store *cluster.Store) pki.Identity {
	who := principalOf(ctx)
	known := who.user.GetKeyHash()
	if who.Role == pki.Minion {
		known = store.Node(who.Name).GetKeyHash()
	}
	return pki.Identity{Role: who.Role, Name: who.Name, Replaces: hex.EncodeToString(known)}
}

// RecordReissue notes that the caller has moved to a newer CA, if it has. The guard does so at every call, except for
// the built-in admin.
func RecordReissue(ctx context.Context, store *cluster.Store) error {
	return recordReissue(ctx, store, principalOf(ctx))
}

func recordReissue(ctx context.Context, store *cluster.Store, who principal) error {
	caller := sessionOf(ctx)
	if caller.issuer.Generation == 0 || caller.issuer.Generation > fsm.NewestGeneration(store.State.Authority()) {
		return nil
	}
	record := &storepb.RecordReissue{CaGeneration: caller.issuer.Generation}
	switch node := store.Node(who.Name); {
	case who.Role == pki.Minion && who.replaces(node.GetKeyHash()) && node.CaGeneration < record.CaGeneration:
		record.Holder, record.Replaces, record.KeyHash = &storepb.RecordReissue_Node{Node: who.Name}, node.KeyHash, caller.keyHash
	case who.Role == pki.User && who.user.CaGeneration < record.CaGeneration:
		record.Holder, record.Replaces = &storepb.RecordReissue_User{User: who.Name}, who.user.KeyHash
	default:
		return nil
	}
	return store.Commit(&storepb.Command{Change: &storepb.Command_RecordReissue{RecordReissue: record}})
}

// reconnect ends a connection whose certificate is out of date. That is no refusal: its holder may have a newer one,
// and otherwise learns why from the next handshake.
func reconnect(ctx context.Context, reason string) error {
	sessionOf(ctx).hangingUp.Do(func() { HangUp(ctx) })
	return status.Error(codes.Unavailable, reason)
}
