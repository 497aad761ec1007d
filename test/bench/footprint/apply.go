package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/test/bench/internal/measure"
	"kmaster/test/bench/internal/workload"
)

// apply runs `kmaster apply` on the folder "tree", and fails unless every node ends as wanted.
func (c *cluster) apply(ctx context.Context, want report.NodeStatus) (measure.Usage, error) {
	var output strings.Builder
	cmd := c.kmaster(ctx, "apply", "--tree", "tree", "-o", "json")
	cmd.Stdout = &output
	usage, err := measure.Run(cmd)
	if err != nil {
		return usage, fmt.Errorf("%w%.2000s", err, &output)
	}
	var job struct {
		Nodes map[string]struct{ Status report.NodeStatus }
	}
	if err := json.Unmarshal([]byte(output.String()), &job); err != nil {
		return usage, err
	}
	for i := range c.minions {
		if got := job.Nodes[nodeID(i)].Status; got != want {
			return usage, fmt.Errorf("%s is %q after an apply, and should be %s", nodeID(i), got, want)
		}
	}
	return usage, nil
}

// writeTree writes the tree whose top file gives every node the SLS "bench", with the given files under states/.
func (c *cluster) writeTree(states map[string]string) error {
	err := workload.Write(c.path("tree/top.sls.yaml"), "base:\n  '*': [bench]\n")
	for name, text := range states {
		err = errors.Join(err, workload.Write(c.path("tree/states", name), text))
	}
	return err
}

// applyWorkload writes the workload, applies it for the first time to the first minion, and checks the outcome.
func (c *cluster) applyWorkload(ctx context.Context, files int) (measure.Usage, error) {
	w, out := workload.Files(files), c.path(nodeID(0), "root/out")
	if err := errors.Join(c.writeTree(nil), w.WriteStates(c.path("tree/states"), "/out"), os.Mkdir(out, 0o755)); err != nil {
		return measure.Usage{}, err
	}
	usage, err := c.apply(ctx, report.NodeChanged)
	if err == nil {
		_, err = w.Verify(out)
	}
	return usage, err
}
