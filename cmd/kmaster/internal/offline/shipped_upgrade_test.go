package offline_test

import (
	"testing"

	"kmaster/internal/salt/workflow"
)

// A master renders a workflow with no node's grains, and so without the shipped pillar.
func TestTheWorkflowsThatDrainCompileAsOnAMaster(t *testing.T) {
	compiler := shipped(t)
	for _, request := range []workflow.Request{
		{SLS: "kubernetes.restart-pods"},
		{SLS: "kubernetes.reboot"},
		{SLS: "kubernetes.reboot", Set: []string{"all=true", "skip_drain=true", "target=w1"}},
	} {
		if _, err := workflow.Compile(t.Context(), compiler.Tree, request, compiler.Cache); err != nil {
			t.Errorf("%s %v: %v", request.SLS, request.Set, err)
		}
	}
}
