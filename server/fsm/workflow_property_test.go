package fsm

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/protobuf/types/known/timestamppb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// modelStep is a step, and how it goes if it runs.
type modelStep struct {
	*storepb.Step
	fails, changes bool
}

func randomSteps(r *rand.Rand, mayBeParallel bool) []modelStep {
	steps := make([]modelStep, 1+r.IntN(8))
	for i := range steps {
		some := func() (earlier []int32) {
			if r.IntN(5) > 0 {
				return nil
			}
			for at := range int32(i) {
				if r.IntN(2) == 0 {
					earlier = append(earlier, at)
				}
			}
			return earlier
		}
		needs := &requisites{Require: some(), RequireAny: some(), OnChanges: some(), OnChangesAny: some(), OnFail: some(), OnFailAll: some()}
		m := modelStep{Step: jobStep(fmt.Sprint(i), needs), fails: r.IntN(3) == 0, changes: r.IntN(2) == 0}
		if r.IntN(3) == 0 {
			m.Step = fixedStep(m.Id, m.fails, m.changes, needs)
		}
		// What failhard cuts off depends on timing if steps run at once.
		m.Parallel, m.FailHard = mayBeParallel && r.IntN(2) == 0, !mayBeParallel && r.IntN(8) == 0
		steps[i] = m
	}
	return steps
}

// modelOutcomes runs steps one after the other. "unmet" is a step that onchanges or onfail holds back.
func modelOutcomes(steps []modelStep) (outcomes []string) {
	count := func(among []int32, wanted ...string) (n int) {
		for _, at := range among {
			if slices.Contains(wanted, outcomes[at]) {
				n++
			}
		}
		return n
	}
	failures := func(among []int32) int { return count(among, "failed", "blocked") }
	stopped := false
	for _, step := range steps {
		r, outcome := step.Requisites, "ok"
		switch {
		case stopped:
			outcome = "skipped"
		case failures(r.Require) > 0, failures(r.OnChanges) > 0,
			failures(r.RequireAny) > 0 && count(r.RequireAny, "ok", "changed") == 0,
			failures(r.OnChangesAny) > 0 && count(r.OnChangesAny, "changed") == 0:
			outcome = "blocked"
		case len(r.OnChanges)+len(r.OnChangesAny) > 0 && count(r.OnChanges, "changed")+count(r.OnChangesAny, "changed") == 0,
			len(r.OnFail) > 0 && failures(r.OnFail) == 0, failures(r.OnFailAll) < len(r.OnFailAll):
			outcome = "unmet"
		case step.fails:
			outcome = "failed"
		case step.changes:
			outcome = "changed"
		}
		stopped = stopped || step.FailHard && (outcome == "failed" || outcome == "blocked")
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}

// Leaders ask for any step at any time, while the workflow is paused and resumed, and the state is reloaded and pruned.
func TestStepsRunOnceInOrderAndAsTheirRequisitesSay(t *testing.T) {
	for seed := range uint64(300) {
		r, s := rand.New(rand.NewPCG(seed, 17)), newScenario(t, "a")
		steps := randomSteps(r, seed%2 == 0)
		var stored []*storepb.Step
		for _, step := range steps {
			stored = append(stored, step.Step)
		}
		s.do(workflowCommand("w", false, stored...))
		var started []int
		for turn := 0; s.Workflow("w").Finished == nil; turn++ {
			if turn > 10_000 {
				t.Fatalf("seed %d: the workflow is stuck: %v", seed, s.Workflow("w"))
			}
			i, before := r.IntN(len(steps)), s.Workflow("w")
			switch job := StepJobID("w", i); r.IntN(12) {
			case 0:
				s.reload()
			case 1:
				s.do(&storepb.Command{Change: &storepb.Command_Prune{Prune: &storepb.Prune{}}})
			case 2:
				action := []pb.SteerJobRequest_Action{pb.SteerJobRequest_ACTION_PAUSE, pb.SteerJobRequest_ACTION_RESUME}[r.IntN(2)]
				s.do(&storepb.Command{Change: &storepb.Command_SteerJob{SteerJob: &pb.SteerJobRequest{Id: "w", Request: fmt.Sprint(turn), Action: action}}})
			case 3, 4, 5, 6:
				if s.Offered(job, "a") {
					s.turn(job, "a="+modelOutcomes([]modelStep{{jobStep("", &requisites{}), steps[i].fails, steps[i].changes}})[0])
				}
			default:
				command := stepCommand("w", i, "apply", "a")
				command.Time = timestamppb.New(s.now)
				if s.Apply(command) == nil {
					started = append(started, i)
					checkMayStart(t, seed, before, steps, i)
				}
			}
		}
		var wantStarted []int
		for i, want := range modelOutcomes(steps) {
			result := s.workflows["w"].results[i]
			if got := result.Status; result.NotRun != (want == "unmet") || !result.NotRun && got != want {
				t.Fatalf("seed %d: step %d is %v, want %s", seed, i, result, want)
			}
			if steps[i].GetJob() != nil && slices.Contains([]string{"ok", "changed", "failed"}, want) {
				wantStarted = append(wantStarted, i)
			}
		}
		s.want(fmt.Sprint("the jobs of seed ", seed), started, fmt.Sprint(wantStarted))
	}
}

func checkMayStart(t *testing.T, seed uint64, before *pb.Workflow, steps []modelStep, i int) {
	t.Helper()
	if before.Status != "running" {
		t.Fatalf("seed %d: step %d started in a workflow that was %s", seed, i, before.Status)
	}
	for at, earlier := range before.Steps[:i] {
		mayRun := steps[at].Parallel && !slices.Contains(requisitesOf(steps[i].Step), int32(at))
		if earlier.Status == "pending" || earlier.Status == "running" && !mayRun {
			t.Fatalf("seed %d: step %d started while step %d was %s", seed, i, at, earlier.Status)
		}
	}
}
