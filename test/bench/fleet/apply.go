package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"kmaster/internal/api/report"
	"kmaster/test/bench/internal/measure"
	"kmaster/test/bench/internal/workload"
)

const (
	files = workload.Files(100)
	// earlierSalt is what Salt 3007.8 took with 10 minions, on two cores of an AMD EPYC.
	earlierSalt = 13700 * time.Millisecond
)

// writeWorkload makes a tree with which each node writes to a folder of its own under out.
func writeWorkload(tree, out string, minions int) error {
	for i := range minions {
		if err := os.MkdirAll(out+"/"+nodeID(i), 0o755); err != nil {
			return err
		}
	}
	return writeTree(tree, out+"/{{ grains['id'] }}")
}

func writeTree(tree, out string) error {
	return errors.Join(workload.Write(tree+"/top.sls.yaml", "base:\n  '*': [bench]\n"), files.WriteStates(tree+"/states", out))
}

func (c *cluster) applyWorkload(want report.NodeStatus) (spent, error) {
	return c.job(outcome{status: want, states: int(files) + workload.Folders}, "apply", "--tree", c.path("tree"))
}

func verify(out string, minions int) error {
	for i := range minions {
		if _, err := files.Verify(out + "/" + nodeID(i)); err != nil {
			return err
		}
	}
	return nil
}

// apply times a few kminion processes, taking turns with Salt if it is installed.
func (b *bench) apply(c *cluster, minions int) error {
	if err := errors.Join(writeWorkload(c.path("tree"), c.path("out"), minions), c.enrolProcesses(minions)); err != nil {
		return err
	}
	if _, err := c.applyWorkload(report.NodeChanged); err != nil {
		return err
	}
	salt, source := func() (time.Duration, error) { return earlierSalt, nil }, "from an earlier measurement with 10 minions on two EPYC cores"
	outputs := []string{c.path("out")}
	if hasSalt() {
		err := writeWorkload(c.path("salt-tree"), c.path("salt-out"), minions)
		if err == nil {
			salt, err = c.startSalt(c.path("salt-tree", "states"), minions)
		}
		if err != nil {
			return err
		}
		source, outputs = "in this run", append(outputs, c.path("salt-out"))
	}
	var ours []spent
	var theirs []time.Duration
	for range b.runs {
		apply, err := c.applyWorkload(report.NodeOK)
		peer, saltErr := salt()
		if err := errors.Join(err, saltErr); err != nil {
			return err
		}
		ours, theirs = append(ours, apply), append(theirs, peer)
	}
	for _, out := range outputs {
		if err := verify(out, minions); err != nil {
			return err
		}
	}
	apply, peer := median(ours), measure.Median(theirs).Seconds()
	ratio := peer / apply.wall.Seconds()
	b.target(fmt.Sprintf("`kmaster apply`, %d minion processes, %d files, nothing to do", minions, files),
		fmt.Sprintf("%.3f s, %.0f times faster than Salt's %.1f s (%s)", apply.wall.Seconds(), ratio, peer, source), "50 times", ratio >= 50)
	b.cost(fmt.Sprintf("CPU for that apply, with %d minion processes", minions), "%s", apply.perMinion(minions))
	return nil
}

// cpu measures the master in the same job with a larger fleet.
func (b *bench) cpu(c *cluster, minions int) error {
	if err := errors.Join(writeTree(c.path("tree"), "/out"), c.enrolHosted(minions, b.atOnce)); err != nil {
		return err
	}
	first, err := c.applyWorkload(report.NodeChanged)
	if err != nil {
		return err
	}
	b.cost(fmt.Sprintf("CPU for a first apply of %d files, with %d minions", files, minions), "%s", first.perMinion(minions))
	var runs []spent
	stored, err := c.growth(func() error {
		for range min(b.runs, 3) {
			apply, err := c.applyWorkload(report.NodeOK)
			if err != nil {
				return err
			}
			runs = append(runs, apply)
		}
		return nil
	})
	for i := 0; i < minions && err == nil; i++ {
		_, err = files.Verify(c.path("roots", nodeID(i), "out"))
	}
	if err != nil {
		return err
	}
	apply := median(runs)
	b.target(fmt.Sprintf("Master's CPU for each of %d minions, %d files, nothing to do", minions, files),
		fmt.Sprintf("%.2f ms, in a job of %.1f s", each(apply.master, minions), apply.wall.Seconds()), "under 1 ms", each(apply.master, minions) < 1)
	b.cost("CPU for that apply with nothing to do", "%s", apply.perMinion(minions))
	b.cost("Stored for that apply", "%s", stored.describe(len(runs), minions))
	return nil
}
