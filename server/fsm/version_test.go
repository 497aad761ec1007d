package fsm

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"testing"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// The file has runs of this package's random tests, as the first release's state machine went through them. Each is a
// snapshot, then commands with the start of the SHA-256 of the snapshot after each, and then an empty item.
const firstVersionLog = "testdata/version1.log.gz"

func TestTheFirstVersionsLogGivesTheSameState(t *testing.T) {
	t.Parallel()
	file, err := os.Open(firstVersionLog)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	plain, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	items := bufio.NewReader(plain)
	next := func() []byte {
		var item wrapperspb.BytesValue
		if err := protodelim.UnmarshalFrom(items, &item); err != nil && !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
		return item.Value
	}
	commands := 0
	for start := next(); len(start) > 0; start = next() {
		s := New()
		if err := s.Restore(bytes.NewReader(start)); err != nil {
			t.Fatal(err)
		}
		for entry := next(); len(entry) > 0; entry = next() {
			command := &storepb.Command{}
			if err := proto.Unmarshal(entry, command); err != nil {
				t.Fatal(err)
			}
			_ = s.Apply(proto.CloneOf(command)) // a refusal changes nothing, then as now
			if sum, want := sha256.Sum256(encode(t, s.Snapshot())), next(); !bytes.HasPrefix(sum[:], want) {
				t.Fatalf("the state differs after command %d: %v", commands, command)
			}
			commands++
		}
		if err := s.Apply(&storepb.Command{Change: raise(s)}); err != nil {
			t.Fatal(err)
		}
		checkInvariants(t, s)
	}
	if commands < 3000 {
		t.Errorf("only %d commands were replayed", commands)
	}
}

func raise(s *State) *storepb.Command_RaiseVersion {
	return &storepb.Command_RaiseVersion{RaiseVersion: &storepb.RaiseVersion{Version: Version, Edition: s.roster.GetEdition()}}
}

func TestRaisingTheVersionFindsHistoriesAndHotfixesInTheJobs(t *testing.T) {
	s := newScenario(t, "a", "b")
	s.version = firstVersion
	for _, revision := range []string{"r1", "r2", "r4", "r2", "r3"} {
		s.applied(revision, "a b")
	}
	s.turn(s.roll(&pb.Apply{Revision: "r4", Sls: []string{"web"}}), "a=changed b=ok")
	s.end(s.submit("r5", "b"), "unreachable", nil)
	half := s.submit("r5", "b")
	s.finishTasks(&storepb.Task{Job: half, Node: "b", Status: "failed", Counts: &pb.StateCounts{Total: 1, Failed: 1}})

	stale := raise(s.State)
	stale.RaiseVersion.Edition++
	if err := s.Apply(&storepb.Command{Change: stale}); err == nil || s.ClusterVersion() != firstVersion {
		t.Fatalf("a raise that missed a change of the masters gave %v", err)
	}
	s.do(&storepb.Command{Change: raise(s.State)})
	s.want("the latest applies", LatestApply(s.Node("a")).Revision+" "+LatestApply(s.Node("b")).Revision, "r4 r5")
	for _, want := range []string{"r3 r3 r3", "r2 r2 r2", "r1 r1 r1"} {
		s.rollBackTo("a b", want)
	}
}
