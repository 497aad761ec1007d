package chaos

import (
	"bufio"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/report"
	"kmaster/internal/api/revision"
	"kmaster/internal/salt/tree"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

// wantProblem wants none if text is empty.
func wantProblem(t *testing.T, name string, problems []string, text string) {
	t.Helper()
	if (text == "") != (len(problems) == 0) || !strings.Contains(strings.Join(problems, "\n"), text) {
		t.Errorf("%s: got the problems %q, want %q", name, problems, text)
	}
}

func TestTheHistoryCheckTellsGoodFromBad(t *testing.T) {
	set := func(value string, f writeOutcome, call, reply time.Duration) operation {
		return operation{verb: setNode, key: "n", value: value, outcome: f, call: call, reply: reply}
	}
	get := func(value string, at time.Duration) operation {
		return operation{verb: showNode, key: "n", value: value, call: at, reply: at + 1}
	}
	submit := func(f writeOutcome) operation {
		return operation{verb: submitJob, key: "j", outcome: f, call: 1, reply: 2}
	}
	show := func(ended int, at time.Duration) operation {
		return operation{verb: showJob, key: "j", ended: ended, call: at, reply: at + 1}
	}
	for name, operations := range map[string][]operation{
		"writes that overlap":                   {set("a", acknowledged, 1, 9), set("b", acknowledged, 2, 3), get("b", 4), get("a", 10)},
		"a write of unknown outcome lands late": {set("a", unknown, 1, 2), set("b", acknowledged, 3, 4), get("b", 5), get("a", 7)},
		"a write of unknown outcome never does": {set("a", unknown, 1, 2), get("", 3)},
		"a job of unknown outcome appears late": {submit(unknown), show(noJob, 3), show(0, 5), show(2, 7)},
	} {
		wantProblem(t, name, checkHistory(operations), "")
	}
	for name, operations := range map[string][]operation{
		"a stale read":                           {set("a", acknowledged, 1, 2), set("b", acknowledged, 3, 4), get("a", 5)},
		"a retry lands a second time":            {set("a", acknowledged, 1, 20), get("a", 2), set("b", acknowledged, 4, 5), get("b", 6), get("a", 21)},
		"a write of unknown outcome lands twice": {set("a", unknown, 1, 2), get("a", 3), set("b", acknowledged, 5, 6), get("a", 7)},
		"a refused write lands":                  {set("a", refused, 1, 2), get("a", 3)},
		"a job is missing":                       {submit(acknowledged), show(noJob, 3)},
		"a job of unknown outcome disappears":    {submit(unknown), show(0, 3), show(noJob, 5)},
		"a result disappears":                    {submit(acknowledged), show(2, 3), show(1, 5)},
		"a job from nowhere":                     {show(0, 3)},
	} {
		wantProblem(t, name, checkHistory(operations), "not linearizable (Illegal)")
	}
}

func TestTheAuditOfAJobFindsEachBrokenGuarantee(t *testing.T) {
	result := func(o outcome, runs int) func(*job) {
		return func(j *job) { j.final().nodes["a"], j.runs["a"], j.watched[0].status = o, runs, o.status }
	}
	absent := func(f writeOutcome, runs int) func(*job) {
		return func(j *job) { j.outcome, j.reports, j.runs["a"], j.watched, j.followed = f, nil, runs, nil, false }
	}
	for _, c := range []struct {
		name   string
		change func(*job)
		want   string
	}{
		{"all is well", func(*job) {}, ""},
		{"interrupted before it ran", result(outcome{status: report.NodeInterrupted}, 0), ""},
		{"interrupted after it ran", result(outcome{status: report.NodeInterrupted}, 1), ""},
		{"a late result", func(j *job) { j.watched[0].status = report.NodeInterrupted }, ""},
		{"unknown and absent", absent(unknown, 0), ""},
		{"acknowledged and absent", absent(acknowledged, 0), "it is lost"},
		{"refused and run", absent(refused, 1), "no record"},
		{"run elsewhere", func(j *job) { j.runs["b"] = 1 }, "it ran on b"},
		{"two runs", result(outcome{status: report.NodeInterrupted}, 2), "it ran twice"},
		{"a second apply", result(outcome{status: report.NodeOK}, 1), "it ran twice"},
		{"unreachable and run", result(outcome{status: report.NodeUnreachable}, 1), "must never run"},
		{"changed and not run", result(outcome{status: report.NodeChanged, tagged: true}, 0), "it never ran"},
		{"no detail", result(outcome{status: report.NodeChanged}, 1), "detail is lost"},
		{"failed", result(outcome{status: report.NodeFailed}, 1), "no fault explains"},
		{"open", func(j *job) { j.reports["m1"] = finalReport{report.JobRunning, j.final().nodes} }, "has not ended"},
		{"a node is missing", func(j *job) { j.nodes = []string{"a", "b"} }, "was for [a b]"},
		{"masters differ", func(j *job) { j.reports["m2"] = finalReport{} }, "masters disagree"},
		{"a status changes", func(j *job) { j.watched[0].status = report.NodeUnreachable }, "was reported unreachable"},
		{"told twice", func(j *job) { j.watched = append(j.watched, j.watched[0]) }, "reported twice"},
		{"never told", func(j *job) { j.watched = nil }, "told of 0 nodes"},
	} {
		final := finalReport{report.JobSucceeded, map[string]outcome{"a": {status: report.NodeChanged, tagged: true}}}
		j := &job{
			nodes: []string{"a"}, outcome: acknowledged, watched: []statusUpdate{{"a", report.NodeChanged}}, followed: true,
			reports: map[string]finalReport{"m1": final, "m2": final}, runs: map[string]int{"a": 1},
		}
		c.change(j)
		wantProblem(t, c.name, j.audit(), c.want)
	}
}

// replicaWithout returns a replica with a revision and a job, and all their blobs but the one with the given text.
func replicaWithout(t *testing.T, text string) replica {
	r := replica{blobs: must.Get(blob.Open(t.TempDir(), blob.Cache)), packs: must.Get(blob.Open(t.TempDir(), blob.Cache))}
	packed := must.Get(revision.Pack(&tree.Tree{States: treetest.FromMap(map[string]string{"a": "file"}), Pillar: tree.FromList(nil)}))
	for _, file := range packed.Blobs {
		if data := must.Get(io.ReadAll(must.Get(file.Open()))); string(data) != text {
			must.Get(r.blobs.Put(data))
		}
	}
	if text != "pack" {
		must.Get(r.packs.Put([]byte("pack")))
	}
	r.records = []*storepb.Record{
		{Item: &storepb.Record_Revision{Revision: &pb.Revision{Id: "r", Snapshot: packed.Snapshot}}},
		{Item: &storepb.Record_Job{Job: &storepb.Job{Finished: &timestamppb.Timestamp{}}}},
		{Item: &storepb.Record_Task{Task: &storepb.Task{Detail: &storepb.DetailRef{Pack: blob.Sum([]byte("pack"))}}}},
	}
	return r
}

func TestTheAuditOfAReplicaFindsWhatDiffersOrIsMissing(t *testing.T) {
	whole, open, short := replicaWithout(t, "-"), replicaWithout(t, "-"), replicaWithout(t, "-")
	open.records[1].GetJob().Finished, short.records = nil, short.records[:2]
	wantProblem(t, "equal", whole.audit(replicaWithout(t, "-"), []string{"r"}), "")
	wantProblem(t, "another record", whole.audit(open, nil), "its state differs")
	wantProblem(t, "fewer records", short.audit(whole, nil), "has 2 records")
	wantProblem(t, "an open job", open.audit(open, nil), "has not ended")
	wantProblem(t, "no revision", whole.audit(whole, []string{"s"}), "revision s is lost")
	wantProblem(t, "no file", replicaWithout(t, "file").audit(whole, nil), "lacks files of revision r")
	wantProblem(t, "no pack", replicaWithout(t, "pack").audit(whole, nil), "lacks the result")
}

func TestCutsHitOnlyTheirOwnPartiesAndDirection(t *testing.T) {
	n := newNetwork()
	n.admit("us", os.Getpid())
	server, relay := must.Get(net.Listen("tcp", "127.0.0.1:0")), must.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer server.Close()
	defer relay.Close()
	go n.relay(relay, "server", server.Addr().String())
	near, far := must.Get(net.Dial("tcp", relay.Addr().String())), must.Get(server.Accept())
	defer near.Close()
	defer far.Close()
	send := func(from, to net.Conn, text string, wait time.Duration) (string, error) {
		must.Get(io.WriteString(from, text))
		_ = to.SetReadDeadline(time.Now().Add(wait))
		return bufio.NewReader(to).ReadString('\n')
	}
	us, them := []string{"us"}, []string{"server"}

	n.sever(between([]string{"others"}, them, false))
	heal := n.sever(oneWay(us, them, true))
	if got, err := send(far, near, "back\n", time.Minute); got != "back\n" {
		t.Errorf("the open direction gave %q, %v", got, err)
	}
	if got, err := send(near, far, "held\n", 100*time.Millisecond); !os.IsTimeout(err) {
		t.Errorf("the silent direction gave %q, %v", got, err)
	}
	heal()
	if got, err := send(near, far, "", time.Minute); got != "held\n" {
		t.Errorf("after healing, got %q, %v", got, err)
	}
	n.sever(oneWay(us, them, false))
	if _, err := near.Read(make([]byte, 1)); err == nil || os.IsTimeout(err) {
		t.Errorf("a reset gave %v", err)
	}
}
