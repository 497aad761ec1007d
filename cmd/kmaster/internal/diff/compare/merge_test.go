package compare

import (
	"fmt"
	"testing"

	"kmaster/internal/base/diag"
	"kmaster/test/must"
)

func TestMergeListsEqualEntriesOnceAndLeavesOutcomesAlone(t *testing.T) {
	problem := func(side Side) Problem { return Problem{Problem: diag.Problem{Message: "broken"}, Side: side} }
	shared := &Outcome{Changes: []Change{{ID: "a", Diff: "+1", Triggers: []string{"x", "y"}}}, Errors: []Problem{problem(Head), problem(Head)}}
	other := &Outcome{Changes: []Change{{ID: "a", Diff: "+1", Triggers: []string{"y", "x"}}, {ID: "a", Diff: "+2"}}, Errors: []Problem{problem(Base)}}
	report := Merge([]Subject{{Name: "p"}, {Name: "q"}, {Name: "r"}}, []*Outcome{shared, other, shared})
	var got string
	for _, change := range report.Changes {
		got += fmt.Sprint(change.Diff, change.Profiles)
	}
	for _, p := range report.Errors {
		got += fmt.Sprint(p.Side, p.Profiles)
	}
	must.Equal(t, "the report", got, "+1[p q r]+2[q]HEAD[p r]BASE[q]")
	must.Equal(t, "profiles added to a shared outcome", len(shared.Changes[0].Profiles)+len(shared.Errors[0].Profiles), 0)
}
