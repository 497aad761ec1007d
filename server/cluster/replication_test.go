package cluster_test

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func TestEveryMasterTakesCommandsAndReadsTheNewest(t *testing.T) {
	leader, follower, other := mastertest.StartThree(t)
	members := []*mastertest.Master{leader, follower, other}
	for i := range 18 {
		writer, reader, token := members[i%3], members[i/3%3], pki.NewToken("")
		command := mastertest.TokenCommand(token, false)
		command.User = "admin"
		writer.Commit(t, command)
		if got := writer.Store.Token(token.ID); got.GetUser() != "admin" || time.Since(got.Created.AsTime()) > time.Hour {
			t.Fatalf("after its commit a master has %v", got)
		}
		mastertest.Soon(t, func() error { return reader.Store.Sync(t.Context()) })
		if reader.Store.Token(token.ID) == nil {
			t.Fatalf("read %d is stale", i)
		}
	}
	mastertest.Soon(t, func() error {
		err := follower.Store.Commit(&storepb.Command{Change: &storepb.Command_RevokeToken{RevokeToken: &pb.RevokeTokenRequest{Id: "none"}}})
		return mastertest.Unless(errors.Is(err, fsm.Refusal("there is no token none")), fmt.Sprint("a refusal came as ", err))
	})
	mastertest.Soon(t, func() error {
		err := follower.Store.Commit(&storepb.Command{Change: &storepb.Command_CancelJob{CancelJob: &storepb.CancelJob{Job: "none"}}})
		return mastertest.Unless(wire.CodeOf(err) == wire.NoJob, fmt.Sprint("the leader's refusal came without its code: ", err))
	})

	if err := errors.Join(follower.Close(), other.Close()); err != nil {
		t.Fatal(err)
	}
	err := leader.Store.Sync(t.Context()) // it may think that it still leads
	must.FailWith(t, err, "1 of 3 masters answer")
	if !errors.Is(err, cluster.ErrNoQuorum) || leader.Store.InTouch() {
		t.Errorf("without a quorum: %v; in touch: %v", err, leader.Store.InTouch())
	}
}

func TestALaggingMasterIsCaughtUpByASnapshot(t *testing.T) {
	leader, lagging, other := mastertest.StartThree(t)
	token := pki.NewToken("")
	lagging.Commit(t, mastertest.TokenCommand(token, false))
	lagging.Commit(t, &storepb.Command{Change: &storepb.Command_Enrol{Enrol: &storepb.Enrol{
		TokenId: token.ID, SecretHash: pki.SecretHash(token.Secret), Node: "w1", KeyHash: []byte{1},
	}}})
	lagging.Commit(t, &storepb.Command{Change: &storepb.Command_SubmitJob{SubmitJob: &storepb.SubmitJob{
		Job: &storepb.Job{Id: "job", Spec: &pb.JobSpec{Wait: durationpb.New(time.Hour)}}, Nodes: []string{"w1"},
	}}})
	var woken atomic.Bool
	lagging.Store.OnWake(func(node string) { woken.Store(node == "w1") })
	_, _, changed := lagging.Store.Ended("job", 0)

	// It greets nobody, and the others look for it at a port that never answers.
	silent := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	lagging.Peers.Close()
	for _, m := range []*mastertest.Master{leader, other} {
		mastertest.Soon(t, func() error {
			m.Peers.Heard(lagging.Store.ID, silent.Addr().String())
			return mastertest.Unless(!m.Store.Answers(lagging.Store.ID), "it still answers")
		})
	}
	var writers sync.WaitGroup
	for range 200 {
		writers.Go(func() {
			for until := lagging.Store.Index() + 4200; leader.Store.Index() < until && t.Context().Err() == nil; {
				_ = leader.Store.Commit(mastertest.TokenCommand(token, false)) // only the length of the log matters
			}
		})
	}
	writers.Wait()
	leader.Commit(t, &storepb.Command{Change: &storepb.Command_EndTasks{EndTasks: &storepb.EndTasks{
		Tasks: []*storepb.Task{{Job: "job", Node: "w1", Status: "unreachable"}},
	}}})
	hasSnapshot := func(m *mastertest.Master) bool {
		return len(must.Get(filepath.Glob(filepath.Join(m.Dir, "raft", "snapshots", "*[0-9]")))) > 0
	}
	mastertest.Soon(t, func() error {
		return mastertest.Unless(hasSnapshot(leader) && hasSnapshot(other), "no snapshot was taken")
	})
	if lagging.Store.Job("job").Finished != nil || hasSnapshot(lagging) {
		t.Fatal("the master did not lag")
	}

	for _, m := range []*mastertest.Master{leader, other} {
		m.Peers.Heard(lagging.Store.ID, lagging.Address())
	}
	mastertest.Soon(t, func() error {
		return mastertest.Unless(lagging.Store.Job("job").Finished != nil && woken.Load(), "it has not caught up")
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
