package fsm

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// generator draws commands from a small set, so that they often meet.
type generator struct {
	*rand.Rand
	now  time.Time
	jobs int
}

var someNodes = []string{"a", "b", "c"}

func pick[T any](g *generator, items ...T) T { return items[g.IntN(len(items))] }

func (g *generator) command(s *State) *storepb.Command {
	g.now = g.now.Add(time.Duration(g.IntN(600)) * time.Minute)
	node, token := pick(g, someNodes...), fmt.Sprint("t", g.IntN(6))
	job := fmt.Sprint("j", g.jobs-g.IntN(4))
	if queue := s.queues[node]; len(queue) > 0 && g.IntN(4) > 0 {
		job = queue[0].record.Id
	}
	c := &storepb.Command{Version: Version, Time: timestamppb.New(g.now), User: "admin"}
	switch g.IntN(30) {
	case 0:
		c.Change = &storepb.Command_SetAuthority{SetAuthority: &storepb.Authority{Certificate: []byte(token)}}
	case 1, 2:
		c.Change = &storepb.Command_CreateToken{CreateToken: &pb.CreateTokenRequest{
			Id: token, Grant: &pb.Grant{Uses: 3, Apply: true, Roles: []string{token}}, Ttl: durationpb.New(pick(g, time.Hour, 2000*time.Hour)),
		}}
	case 3:
		c.Change = &storepb.Command_RevokeToken{RevokeToken: &pb.RevokeTokenRequest{Id: token}}
	case 4, 5, 6, 23:
		c.Change = &storepb.Command_Enrol{Enrol: &storepb.Enrol{TokenId: token, Node: node, KeyHash: []byte{byte(g.IntN(2))}}}
	case 7:
		c.Change = &storepb.Command_SetGrains{SetGrains: &storepb.SetGrains{Node: node, Grains: []byte(token)}}
	case 8:
		c.Change = &storepb.Command_SetNode{SetNode: &pb.SetNodeRequest{Id: node, Provider: &token}}
	case 9:
		c.Change = &storepb.Command_RemoveNode{RemoveNode: &pb.RemoveNodeRequest{Id: pick(g, node, "nobody"), Request: job}}
	case 10:
		c.Change = &storepb.Command_CreateRevision{CreateRevision: &pb.Revision{Id: pick(g, "r1", "r2")}}
	case 11, 12, 13:
		c.Change = &storepb.Command_SubmitJob{SubmitJob: g.job()}
	case 14, 15, 16, 17:
		c.Change = &storepb.Command_StartTasks{StartTasks: &storepb.StartTasks{Tasks: []*storepb.TaskRef{{Job: job, Node: node}}}}
	case 18:
		c.Change = &storepb.Command_CreateKey{CreateKey: &storepb.SealedKey{Name: node, Public: []byte(token)}}
	case 19:
		c.Change = &storepb.Command_HoldNames{HoldNames: &storepb.HoldNames{Node: node, Names: []string{token}}}
	case 20, 21, 22:
		automatic := &storepb.SubmitAutomaticJob{Job: fmt.Sprint("j", g.jobs+1), Automatic: pick(g, catchUp, fleetChange, renewal), Nodes: someNodes}
		g.jobs, c.Change = g.jobs+1, &storepb.Command_SubmitAutomaticJob{SubmitAutomaticJob: automatic}
	default:
		status := pick(g, "ok", "ok", "ok", "changed", "changed", "changed", "failed", "unreachable", "interrupted")
		c.Change = &storepb.Command_EndTasks{EndTasks: &storepb.EndTasks{Tasks: []*storepb.Task{
			{Job: job, Node: node, Status: status, Presumed: status == "interrupted", Counts: &pb.StateCounts{Total: 1}, Upkeep: &pb.Upkeep{Renewal: c.Time, OnFleetChange: []string{"cni"}}},
		}}}
	}
	// These come from nodes and masters, and a user's would be audited each time.
	if c.GetStartTasks() != nil || c.GetEndTasks() != nil || c.GetSetGrains() != nil || c.GetHoldNames() != nil ||
		c.GetSetAuthority() != nil || c.GetCreateKey() != nil || c.GetSubmitAutomaticJob() != nil {
		c.User = ""
	}
	return c
}

func (g *generator) job() *storepb.SubmitJob {
	g.jobs++
	spec := &pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: &pb.Apply{Revision: pick(g, "r1", "r2"), DryRun: g.IntN(4) == 0}}}
	if g.IntN(4) == 0 {
		spec.Work = &pb.JobSpec_Ping{Ping: &pb.Ping{}}
	}
	return &storepb.SubmitJob{
		Job:   &storepb.Job{Id: fmt.Sprint("j", g.jobs), Spec: spec, WholeFleet: g.IntN(2) == 0},
		Nodes: someNodes[g.IntN(len(someNodes)):],
	}
}

func encode(t *testing.T, records Snapshot) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := records.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// describe covers what a snapshot holds and what is derived from it.
func describe(t *testing.T, s *State) string {
	text := string(encode(t, s.Snapshot()))
	for _, node := range someNodes {
		for _, offer := range s.Offers(node) {
			text += fmt.Sprint(node, offer.Job)
		}
	}
	for _, job := range s.Jobs(1000) {
		text += fmt.Sprint(job.Status, job.Nodes)
	}
	return text + fmt.Sprint(sortedKeys(s.openJobs), s.claims, s.freeNumber())
}

func TestReplicasAgreeThroughSnapshotsAndRepeats(t *testing.T) {
	defaults, automatic := 0, 0
	for seed := range uint64(8) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), now: time.Unix(1e9, 0)}
		steady, restarted := newScenario(t, someNodes[1:]...).State, newScenario(t, someNodes[1:]...).State
		for step := range 100 {
			command := g.command(steady)
			taken := steady.Snapshot()
			before := encode(t, taken)
			if g.IntN(5) == 0 {
				restarted = New()
				if err := restarted.Restore(bytes.NewReader(before)); err != nil {
					t.Fatal(err)
				}
			}
			refusal := steady.Apply(proto.CloneOf(command))
			for range 1 + g.IntN(2) {
				if got := restarted.Apply(proto.CloneOf(command)); fmt.Sprint(got) != fmt.Sprint(refusal) {
					t.Fatalf("seed %d, step %d, %v: one replica says %v, the other %v", seed, step, command, refusal, got)
				}
			}
			switch {
			case describe(t, steady) != describe(t, restarted):
				t.Fatalf("seed %d, step %d: replicas differ after %v", seed, step, command)
			case !bytes.Equal(before, encode(t, taken)):
				t.Fatalf("seed %d, step %d: %v changed a snapshot taken earlier", seed, step, command)
			case refusal != nil && !bytes.Equal(before, encode(t, steady.Snapshot())):
				t.Fatalf("seed %d, step %d: the refused %v changed the state", seed, step, command)
			}
			checkInvariants(t, steady)
		}
		if steady.FleetDefault() != "" {
			defaults++
		}
		if slices.ContainsFunc(steady.jobList, func(j *job) bool { return j.record.DesiredSequence > 0 }) {
			automatic++
		}
	}
	if defaults == 0 || automatic == 0 {
		t.Errorf("%d runs got as far as a fleet default, and %d as far as an automatic job", defaults, automatic)
	}
}

func checkInvariants(t *testing.T, s *State) {
	t.Helper()
	for _, token := range s.tokens {
		if token.Token.Used > token.Token.Grant.Uses {
			t.Fatalf("overspent: %v", token)
		}
	}
	numbers := map[uint32]bool{s.freeNumber(): true}
	for _, node := range s.nodes {
		if numbers[node.Number] {
			t.Fatalf("the number of %v is free, or another's", node)
		}
		numbers[node.Number] = true
	}
	behind := map[string]bool{}
	for _, j := range s.jobList {
		if (j.record.Finished == nil) != (len(j.open) > 0) || len(j.open)+len(j.ended) != len(j.tasks) {
			t.Fatalf("inconsistent job: %+v", j)
		}
		for node := range j.open {
			if s.nodes[node] == nil || j.kind != pingKind && behind[node] && Status(j.tasks[node]) == report.NodeRunning {
				t.Fatalf("%s has the job %s open, though it is removed or has an earlier one open", node, j.record.Id)
			}
			behind[node] = behind[node] || j.kind != pingKind
		}
	}
}

func TestWhichEndOfATaskStands(t *testing.T) {
	for steps, want := range map[string]report.NodeStatus{
		"unreachable start ok":     "unreachable",
		"start unreachable":        "running",
		"presumed":                 "pending",
		"start presumed":           "interrupted",
		"start presumed ok":        "ok",
		"start ok presumed":        "ok",
		"start interrupted ok":     "interrupted",
		"start failed ok":          "failed",
		"start presumed start":     "interrupted",
		"start presumed ok failed": "ok",
	} {
		s := New()
		s.nodes["a"] = &storepb.Node{Id: "a"}
		commands := []*storepb.Command{{Change: &storepb.Command_SubmitJob{SubmitJob: &storepb.SubmitJob{Job: &storepb.Job{Id: "j"}, Nodes: []string{"a"}}}}}
		for step := range strings.FieldsSeq(steps) {
			task := &storepb.Task{Job: "j", Node: "a", Status: step}
			command := &storepb.Command{Change: &storepb.Command_EndTasks{EndTasks: &storepb.EndTasks{Tasks: []*storepb.Task{task}}}}
			switch step {
			case "start":
				command.Change = &storepb.Command_StartTasks{StartTasks: &storepb.StartTasks{Tasks: []*storepb.TaskRef{{Job: "j", Node: "a"}}}}
			case "presumed":
				task.Status, task.Presumed = "interrupted", true
			}
			commands = append(commands, command)
		}
		refused := slices.ContainsFunc(commands, func(c *storepb.Command) bool { return s.Apply(c) != nil })
		if _, task := s.Task("j", "a"); refused || Status(task) != want {
			t.Errorf("after %s the task is %s, want %s", steps, task.Status, want)
		}
	}
}
