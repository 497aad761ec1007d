package fleet

import (
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/test/must"
)

func TestABatchIsANumberOrAShareAndTheLastOneWins(t *testing.T) {
	var rollout client.Rollout
	flag := batchFlag{&rollout}
	must.Succeed(t, flag.Set("3"), flag.Set(" 25 % "))
	must.Equal(t, "a share", rollout, client.Rollout{Percent: 25})
	must.Equal(t, "its text", flag.String(), "25%")
	must.Succeed(t, flag.Set("200"))
	must.Equal(t, "a number", rollout, client.Rollout{Batch: 200})
	for _, text := range []string{"", "0", "-1", "0%", "101%", "1.5", "half"} {
		must.FailWith(t, flag.Set(text), "a batch is a number of nodes from 1")
	}
}

func TestTheOrderOfARolloutIsToldWithFlagsThatDoNothing(t *testing.T) {
	const idle = "warning: all nodes start at once, so --soak and --max-failures hold none back"
	whole := []client.RolloutStep{{Name: "all", Nodes: 4, Batch: 4}}
	for _, c := range []struct {
		rollout client.Rollout
		steps   []client.RolloutStep
		want    string
	}{
		{client.Rollout{}, nil, ""},
		{client.Rollout{Soak: time.Minute}, nil, idle + ": pass --batch or --canary\n"},
		{client.Rollout{MaxFailures: 1}, whole, "  1. all: 4 nodes, all at once\n" + idle + "\n"},
		{client.Rollout{MaxFailures: 1, Rollback: true}, nil, ""},
		{
			client.Rollout{Soak: time.Minute}, []client.RolloutStep{{Name: "canary", Nodes: 1, Batch: 1}, {Name: "rest", Nodes: 4, Batch: 2}},
			"  1. canary: 1 node\n  2. rest: 4 nodes, 2 at a time\n",
		},
	} {
		cmd, _, stderr := captured()
		describeRollout(cmd, c.rollout, c.steps)
		must.Equal(t, "the text", stderr.String(), c.want)
	}
}
