package work_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/salt/tree"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/mastertest"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

// The cases are what Salt 3007.8 did; testdata/record_requisites.py records them.
func TestStepsHaveTheOrderAndTheOutcomesThatSaltGivesThem(t *testing.T) {
	t.Parallel()
	type recording struct{ SLS, Salt string }
	var cases []recording
	files := fstest.MapFS{}
	for line := range strings.Lines(string(must.Get(os.ReadFile("testdata/requisites.jsonl")))) {
		var c recording
		must.Succeed(t, json.Unmarshal([]byte(line), &c))
		files[fmt.Sprintf("w%d.sls", len(cases))] = &fstest.MapFile{Data: []byte(c.SLS)}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		t.Fatal("no case is recorded")
	}
	// If a watch and an onchanges both fire, Salt runs a state although nothing under its onfail has failed. We do not.
	ignoresOnFail := []int{69, 75, 111, 120, 148}
	m := mastertest.New(t)
	revision := must.Get(m.Client().Upload(m.Ctx, &tree.Tree{States: treetest.FromFS(files, "states")}, client.Git{}))
	for i, c := range cases {
		spec := &pb.WorkflowSpec{Revision: revision.ID, Sls: fmt.Sprint("w", i)}
		response := must.Get(m.Operator.SubmitWorkflow(m.Ctx, &pb.SubmitWorkflowRequest{Id: pki.NewID(), Spec: spec}))
		var outcomes []string
		for _, step := range response.Workflow.GetSteps() {
			switch {
			case step.Status == "skipped": // Salt does not list it
			case strings.HasPrefix(step.Comment, "Not run"):
				outcomes = append(outcomes, step.Id+"=not-run")
			default:
				outcomes = append(outcomes, step.Id+"="+step.Status)
			}
		}
		if got := strings.Join(outcomes, " "); (got == c.Salt) == slices.Contains(ignoresOnFail, i) {
			t.Errorf("case %d:\n%s got %s %v\nSalt %s", i, c.SLS, got, response.Errors, c.Salt)
		}
	}
}
