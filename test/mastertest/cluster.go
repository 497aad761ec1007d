package mastertest

import (
	"errors"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server"
)

// Grow adds a master, and waits until every master knows that it votes.
func Grow(t *testing.T, members ...*Master) []*Master {
	t.Helper()
	token := pki.NewToken(pki.PinOf(members[0].Authority.Certificate))
	members[0].Commit(t, TokenCommand(token, true))
	members = append(members, Start(t, server.Config{Join: []string{members[0].Address()}, Token: token.Encode()}))
	for _, m := range members {
		Soon(t, func() error {
			silent := slices.ContainsFunc(members, func(other *Master) bool { return !m.Store.Answers(other.Store.ID) })
			return Unless(len(m.Store.Staying("")) == len(members) && !silent, "a master has no vote")
		})
	}
	return members
}

// StartThree starts a cluster of three, and makes the test parallel.
func StartThree(t *testing.T) (leader, follower, other *Master) {
	t.Helper()
	t.Parallel()
	members := Grow(t, Grow(t, Start(t, server.Config{}))...)
	for i, m := range members {
		if m.Store.ID == members[0].Store.Leader() {
			return m, members[(i+1)%3], members[(i+2)%3]
		}
	}
	return members[0], members[1], members[2]
}

// Commit commits a command, and retries until that succeeds.
func (m *Master) Commit(t *testing.T, command *storepb.Command) {
	t.Helper()
	Soon(t, func() error { return m.Store.Commit(command) })
}

// TokenCommand creates a token for one node, or for one master.
func TokenCommand(token pki.Token, master bool) *storepb.Command {
	return &storepb.Command{Change: &storepb.Command_CreateToken{CreateToken: &pb.CreateTokenRequest{
		Id: token.ID, SecretHash: pki.SecretHash(token.Secret), Grant: &pb.Grant{Uses: 1, Master: master}, Ttl: durationpb.New(time.Hour),
	}}}
}

// Soon retries, since a loaded machine may cost a cluster its leader at any time.
func Soon(t *testing.T, attempt func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		err := attempt()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// Unless is an error unless something holds.
func Unless(holds bool, complaint string) error {
	if holds {
		return nil
	}
	return errors.New(complaint)
}
