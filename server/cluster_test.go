package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/revision"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/tree"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/blobsync"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
	"kmaster/test/must"
)

// member is one master of a test's cluster, in this process.
type member struct {
	*Server
	dir string
}

func startMember(t *testing.T, config Config) member {
	t.Helper()
	config.DataDir, config.Listen, config.Log = t.TempDir(), "127.0.0.1:0", slog.New(slog.DiscardHandler)
	m := member{must.Get(Start(t.Context(), config)), config.DataDir}
	t.Cleanup(func() {
		if err := m.Close(); err != nil {
			t.Error(err)
		}
	})
	return m
}

// soon retries, since a loaded machine may cost a cluster its leader at any time.
func soon(t *testing.T, attempt func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if err := attempt(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func unless(holds bool, complaint string) error {
	if holds {
		return nil
	}
	return errors.New(complaint)
}

func (m member) commit(t *testing.T, command *storepb.Command) {
	t.Helper()
	soon(t, func() error { return m.store.Commit(command) })
}

func tokenCommand(token pki.Token, master bool) *storepb.Command {
	return &storepb.Command{Change: &storepb.Command_CreateToken{CreateToken: &pb.CreateTokenRequest{
		Id: token.ID, SecretHash: pki.SecretHash(token.Secret), Grant: &pb.Grant{Uses: 1, Master: master}, Ttl: durationpb.New(time.Hour),
	}}}
}

// grow adds a master, and waits until every master knows that it votes.
func grow(t *testing.T, members ...member) []member {
	t.Helper()
	token := pki.NewToken(pki.PinOf(members[0].authority.Certificate))
	members[0].commit(t, tokenCommand(token, true))
	members = append(members, startMember(t, Config{Join: []string{members[0].Address()}, Token: token.Encode()}))
	for _, m := range members {
		soon(t, func() error {
			silent := slices.ContainsFunc(members, func(other member) bool { return !m.store.Answers(other.store.ID) })
			return unless(len(m.store.Staying("")) == len(members) && !silent, "a master has no vote")
		})
	}
	return members
}

func startThree(t *testing.T) (leader, follower, other member) {
	t.Helper()
	t.Parallel()
	members := grow(t, grow(t, startMember(t, Config{}))...)
	for i, m := range members {
		if m.store.ID == members[0].store.Leader() {
			return m, members[(i+1)%3], members[(i+2)%3]
		}
	}
	return members[0], members[1], members[2]
}

// asAdmin calls this master and no other.
func (m member) asAdmin(t *testing.T) pb.OperatorServiceClient {
	var file struct{ Cert, Key string }
	if err := yaml.Unmarshal(must.Get(os.ReadFile(filepath.Join(m.dir, "admin.yaml"))), &file); err != nil {
		t.Fatal(err)
	}
	config := pki.ClientConfig(pki.PinOf(m.authority.Certificate), must.Get(tls.X509KeyPair([]byte(file.Cert), []byte(file.Key))))
	conn := must.Get(grpc.NewClient(m.Address(), grpc.WithTransportCredentials(credentials.NewTLS(config))))
	t.Cleanup(func() { conn.Close() })
	return pb.NewOperatorServiceClient(conn)
}

// storeTree puts a tree's blobs on one master, and returns the hash of its one file.
func (m member) storeTree(t *testing.T, content string) (*pb.Snapshot, string) {
	t.Helper()
	file := tree.File{Path: "a.sls", Size: int64(len(content)), Mode: 0o644, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(content)), nil
	}}
	packed := must.Get(revision.Pack(&tree.Tree{States: tree.FromList([]tree.File{file}), Pillar: tree.FromList(nil)}))
	for _, file := range packed.Blobs {
		must.Get(m.blobs.Put(must.Get(io.ReadAll(must.Get(file.Open())))))
	}
	return packed.Snapshot, blob.Sum([]byte(content))
}

func (m member) commitTree(t *testing.T, content string) string {
	t.Helper()
	snapshot, hash := m.storeTree(t, content)
	m.commit(t, &storepb.Command{Change: &storepb.Command_CreateRevision{CreateRevision: must.Get(m.catalog.Describe(snapshot))}})
	return hash
}

func TestEveryMasterTakesCommandsAndReadsTheNewest(t *testing.T) {
	leader, follower, other := startThree(t)
	members := []member{leader, follower, other}
	for i := range 18 {
		writer, reader, token := members[i%3], members[i/3%3], pki.NewToken("")
		command := tokenCommand(token, false)
		command.User = "admin"
		writer.commit(t, command)
		if got := writer.store.Token(token.ID); got.GetUser() != "admin" || time.Since(got.Created.AsTime()) > time.Hour {
			t.Fatalf("after its commit a master has %v", got)
		}
		soon(t, func() error { return reader.store.Sync(t.Context()) })
		if reader.store.Token(token.ID) == nil {
			t.Fatalf("read %d is stale", i)
		}
	}
	soon(t, func() error {
		err := follower.store.Commit(&storepb.Command{Change: &storepb.Command_RevokeToken{RevokeToken: &pb.RevokeTokenRequest{Id: "none"}}})
		return unless(errors.Is(err, fsm.Refusal("there is no token none")), fmt.Sprint("a refusal came as ", err))
	})

	if err := errors.Join(follower.Close(), other.Close()); err != nil {
		t.Fatal(err)
	}
	err := leader.store.Sync(t.Context()) // it may think that it still leads
	must.FailWith(t, err, "1 of 3 masters answer")
	if !errors.Is(err, cluster.ErrNoQuorum) || leader.store.InTouch() {
		t.Errorf("without a quorum: %v; in touch: %v", err, leader.store.InTouch())
	}
}

func TestALoneMasterComesBackAtAnotherAddress(t *testing.T) {
	first := startMember(t, Config{Advertise: "localhost:1"})
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	again := must.Get(Start(t.Context(), Config{DataDir: first.dir, Listen: "127.0.0.1:0", Log: first.log}))
	defer again.Close()
	want := cluster.Master{ID: first.store.ID, Address: again.Address(), Voter: true, Leader: true}
	if got := again.store.Masters(); len(got) != 1 || got[0] != want {
		t.Errorf("the masters are %v, want %v", got, want)
	}
	grow(t, member{again, first.dir})
}

func TestAJoinFromAfarNeedsAnAddressThatOthersCanReach(t *testing.T) {
	for address, want := range map[string]string{"127.0.0.1:4515": "loopback address", "a:1,b:2": "not one HOST:PORT", "a\nb:1": "not one HOST:PORT"} {
		must.FailWith(t, checkJoinRequest(&storepb.JoinRequest{Id: pki.NewID(), Address: address, Proof: "p"}, "192.0.2.7"), want)
	}
}

func TestOnlyMembersMayCallAsMasters(t *testing.T) {
	leader, follower, _ := startThree(t)
	as := func(name string) storepb.PeerServiceClient {
		conn := must.Get(wire.Dial([]string{leader.Address()}, must.Get(leader.authority.PeerConfig(name)), time.Second))
		t.Cleanup(func() { conn.Close() })
		return storepb.NewPeerServiceClient(conn)
	}
	_, err := as("stranger").Term(t.Context(), &storepb.TermRequest{})
	must.FailWith(t, err, "stranger is not a master of this cluster")

	former := as(follower.store.ID)
	stream := must.Get(former.Raft(t.Context()))
	must.Get(former.Term(t.Context(), &storepb.TermRequest{}))
	soon(t, func() error {
		return leader.store.ChangeMaster(&storepb.ChangeMaster{Id: follower.store.ID, Status: storepb.MemberStatus_MEMBER_STATUS_LEAVING})
	})
	_, err = stream.Recv()
	must.FailWith(t, err, "was removed")
	_, err = former.Term(t.Context(), &storepb.TermRequest{})
	must.FailWith(t, err, "was removed")
	soon(t, func() error {
		return unless(errors.Is(follower.store.Err(), cluster.ErrRemoved), "the removed master goes on")
	})
	must.FailWith(t, follower.store.Sync(t.Context()), "was removed")
}

func TestBlobsReachAQuorumAndAreMended(t *testing.T) {
	t.Parallel()
	first := startMember(t, Config{})
	old := first.commitTree(t, strings.Repeat("from before the others joined\n", 20_000))
	members := grow(t, grow(t, first)...)
	for _, m := range members {
		if !m.blobs.Intact(old) {
			t.Fatal("a master votes without the blobs")
		}
	}
	later := members[1].commitTree(t, "fetched in the background")
	soon(t, func() error {
		return unless(first.blobs.Intact(later) && members[2].blobs.Intact(later), "a master lacks a blob")
	})

	if err := os.WriteFile(filepath.Join(first.dir, "blobs", later), []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := string(must.Get(io.ReadAll(must.Get(first.blobCopies.Open(later))))); got != "fetched in the background" {
		t.Errorf("a damaged blob reads as %q", got)
	}
	if err := first.blobCopies.Fetch(t.Context(), []string{blob.Sum(nil)}); !errors.Is(err, blobsync.ErrLost) {
		t.Errorf("a blob that nobody has gave %v", err)
	}

	// The caller has uploaded to one master, and creates the revision on another.
	snapshot, moved := members[1].storeTree(t, "uploaded elsewhere")
	operator := first.asAdmin(t)
	create := func() error {
		_, err := operator.CreateRevision(metadata.AppendToOutgoingContext(t.Context(), wire.ProtocolHeader, fmt.Sprint(wire.Protocol)), &pb.CreateRevisionRequest{Snapshot: snapshot})
		return err
	}
	soon(t, create)
	if !first.blobs.Intact(moved) {
		t.Error("the master that acknowledged the revision lacks its blob")
	}
	if err := errors.Join(members[1].Close(), os.Remove(filepath.Join(first.dir, "blobs", old))); err != nil {
		t.Fatal(err)
	}
	soon(t, func() error { return unless(members[2].blobs.Intact(moved), "a master lacks a blob") })
	if err := os.Remove(filepath.Join(members[2].dir, "blobs", moved)); err != nil {
		t.Fatal(err)
	}
	soon(t, create)
	if !members[2].blobs.Intact(moved) {
		t.Error("a repeat was acknowledged with its blob on one master")
	}

	if err := os.Remove(filepath.Join(members[2].dir, "blobs", old)); err != nil {
		t.Fatal(err)
	}
	api, gone := &mastersAPI{Server: first.Server}, first.store.Member(members[1].store.ID)
	must.FailWith(t, api.prepareRemoval(t.Context(), gone, false), "may hold the only copy")
	soon(t, func() error { return api.prepareRemoval(t.Context(), gone, true) })
}

func TestALaggingMasterIsCaughtUpByASnapshot(t *testing.T) {
	leader, lagging, other := startThree(t)
	token := pki.NewToken("")
	lagging.commit(t, tokenCommand(token, false))
	lagging.commit(t, &storepb.Command{Change: &storepb.Command_Enrol{Enrol: &storepb.Enrol{
		TokenId: token.ID, SecretHash: pki.SecretHash(token.Secret), Node: "w1", KeyHash: []byte{1},
	}}})
	lagging.commit(t, &storepb.Command{Change: &storepb.Command_SubmitJob{SubmitJob: &storepb.SubmitJob{
		Job: &storepb.Job{Id: "job", Spec: &pb.JobSpec{Wait: durationpb.New(time.Hour)}}, Nodes: []string{"w1"},
	}}})
	var woken atomic.Bool
	lagging.store.OnWake(func(node string) { woken.Store(node == "w1") })
	_, _, changed := lagging.store.Ended("job", 0)

	// It greets nobody, and the others look for it at a port that never answers.
	silent := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	lagging.peers.Close()
	for _, m := range []member{leader, other} {
		soon(t, func() error {
			m.peers.Heard(lagging.store.ID, silent.Addr().String())
			return unless(!m.store.Answers(lagging.store.ID), "it still answers")
		})
	}
	var writers sync.WaitGroup
	for range 200 {
		writers.Go(func() {
			for until := lagging.store.Index() + 4200; leader.store.Index() < until && t.Context().Err() == nil; {
				_ = leader.store.Commit(tokenCommand(token, false)) // only the length of the log matters
			}
		})
	}
	writers.Wait()
	leader.commit(t, &storepb.Command{Change: &storepb.Command_EndTasks{EndTasks: &storepb.EndTasks{
		Tasks: []*storepb.Task{{Job: "job", Node: "w1", Status: "unreachable"}},
	}}})
	hasSnapshot := func(m member) bool {
		return len(must.Get(filepath.Glob(filepath.Join(m.dir, "raft", "snapshots", "*[0-9]")))) > 0
	}
	soon(t, func() error { return unless(hasSnapshot(leader) && hasSnapshot(other), "no snapshot was taken") })
	if lagging.store.Job("job").Finished != nil || hasSnapshot(lagging) {
		t.Fatal("the master did not lag")
	}

	for _, m := range []member{leader, other} {
		m.peers.Heard(lagging.store.ID, lagging.Address())
	}
	soon(t, func() error {
		return unless(lagging.store.Job("job").Finished != nil && woken.Load(), "it has not caught up")
	})
	select {
	case <-changed:
	default:
		t.Error("a watcher of the job was not told")
	}
	if !hasSnapshot(lagging) {
		t.Error("it caught up from the log")
	}
}

func TestARemovalDoesNotCountOnAMasterThatHasJustDied(t *testing.T) {
	leader, follower, dead := startThree(t)
	if err := dead.Close(); err != nil {
		t.Fatal(err)
	}
	api := &mastersAPI{Server: leader.Server}
	must.FailWith(t, api.prepareRemoval(t.Context(), leader.store.Member(follower.store.ID), false), "there would be no quorum")
}
