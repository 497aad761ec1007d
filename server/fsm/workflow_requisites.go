package fsm

import (
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
)

// verdict is what a step's requisites say once they have ended.
type verdict struct {
	ends   *storepb.StepResult // the step does not run, and ends like this
	unsure string              // the steps for which a dry run cannot tell whether it runs
}

func requisitesOf(step *storepb.Step) []int32 {
	r := step.GetRequisites()
	return slices.Concat(r.GetRequire(), r.GetRequireAny(), r.GetOnChanges(), r.GetOnChangesAny(), r.GetOnFail(), r.GetOnFailAll(),
		step.GetFixed().GetWatch())
}

func requisitesComeFirst(steps []*storepb.Step) bool {
	for i, step := range steps {
		if slices.ContainsFunc(requisitesOf(step), func(at int32) bool { return at < 0 || int(at) >= i }) {
			return false
		}
	}
	return true
}

func stepRan(r *storepb.StepResult) bool       { return !stepFailed(r) && !r.NotRun }
func stepChanged(r *storepb.StepResult) bool   { return !stepFailed(r) && r.Changed }
func stepMayChange(r *storepb.StepResult) bool { return !stepFailed(r) && r.MayChange }
func stepMayFail(r *storepb.StepResult) bool   { return stepStatus(r) == report.Unknown }

// judge applies Salt's rules. A step whose result a dry run does not know is taken to succeed, except under onfail.
func (w *workflow) judge(i int) verdict {
	r := w.steps[i].GetRequisites()
	blockers := w.stepsThat(stepFailed, slices.Concat(r.GetRequire(), r.GetOnChanges()))
	if len(w.stepsThat(stepRan, r.GetRequireAny())) == 0 {
		blockers = append(blockers, w.stepsThat(stepFailed, r.GetRequireAny())...)
	}
	if len(w.stepsThat(stepChanged, r.GetOnChangesAny()))+len(w.stepsThat(stepMayChange, r.GetOnChangesAny())) == 0 {
		blockers = append(blockers, w.stepsThat(stepFailed, r.GetOnChangesAny())...)
	}
	if len(blockers) > 0 {
		return verdict{ends: &storepb.StepResult{Status: string(report.Blocked), Comment: "One or more requisite failed: " + nameSome(blockers)}}
	}

	const noFailure = "the steps under onfail did not fail"
	var unsure []string
	for _, gate := range []struct {
		under        []int32
		needed       int
		holds, maybe func(*storepb.StepResult) bool
		otherwise    string
	}{
		{slices.Concat(r.GetOnChanges(), r.GetOnChangesAny()), 1, stepChanged, stepMayChange, "no step under onchanges changed"},
		{r.GetOnFail(), 1, stepFailed, stepMayFail, noFailure},
		{r.GetOnFailAll(), len(r.GetOnFailAll()), stepFailed, stepMayFail, noFailure},
	} {
		sure, possible := w.stepsThat(gate.holds, gate.under), w.stepsThat(gate.maybe, gate.under)
		switch {
		case len(gate.under) == 0, len(sure) >= gate.needed:
		case len(sure)+len(possible) >= gate.needed:
			unsure = append(unsure, possible...)
		default:
			return verdict{ends: &storepb.StepResult{Status: string(report.OK), Comment: "Not run: " + gate.otherwise, NotRun: true}}
		}
	}
	return verdict{unsure: nameSome(unsure)}
}

// stepsThat returns the IDs of those of some steps whose result passes a test.
func (w *workflow) stepsThat(test func(*storepb.StepResult) bool, among []int32) (ids []string) {
	for _, i := range among {
		if test(w.results[i]) {
			ids = append(ids, w.steps[i].Id)
		}
	}
	return ids
}

// nameSome names the first few of some steps or nodes for a comment, and counts the rest.
func nameSome(names []string) string {
	const shown = 5
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

func sentences(first, second string) string { return strings.TrimSpace(first + " " + second) }
