package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"syscall"

	"kmaster/internal/api/report"
	"kmaster/test/bench/internal/measure"
)

const (
	peakTarget = 100 << 20
	// overhead is ample for one node's share of an apply of one state.
	overhead = 32 << 10
)

func (b bench) largeFile(ctx context.Context, size int64, minions int) (string, error) {
	// The tree and the master have a copy each, and a minion has one in its cache and one in place.
	if err := needDisk(b.scratch, size*int64(2+2*minions)+1<<30); err != nil {
		return "", err
	}
	table := [][]string{{"Measure", "Figure", "Target", ""}}
	err := b.withCluster(ctx, minions, nil, func(c *cluster) error {
		want, err := c.writeLargeTree(size)
		if err != nil {
			return err
		}
		first, err := c.apply(ctx, report.NodeChanged)
		if err != nil {
			return err
		}
		sent := c.relay.bytes.Swap(0)
		if sent < size*int64(1+minions) {
			return fmt.Errorf("the relay saw only %d bytes, so something went around it", sent)
		}
		second, err := c.apply(ctx, report.NodeOK)
		if err != nil {
			return err
		}
		again := c.relay.bytes.Load()
		master, masterErr := highestPeak(c.master)
		minion, minionErr := highestPeak(c.minions...)
		peak := func(name string, bytes int64) []string {
			return []string{"Peak RSS of " + name, measure.MiB(bytes), measure.MiB(peakTarget), measure.Verdict(bytes <= peakTarget)}
		}
		table = append(table, peak("`kmaster apply`", max(first.Peak, second.Peak)), peak("the master", master), peak("any minion", minion),
			[]string{"Sent by the first apply", fmt.Sprintf("%s in %.1f s", measure.MiB(sent), first.Wall.Seconds()), "", ""},
			[]string{
				"Sent by the next", fmt.Sprintf("%d KiB in %.1f s", again>>10, second.Wall.Seconds()),
				"none of the file", measure.Verdict(again < overhead*int64(1+minions)),
			})
		return errors.Join(masterErr, minionErr, c.checkLargeCopies(want))
	})
	return fmt.Sprintf("A file of %s to %d minions:\n\n%s", measure.MiB(size), minions, measure.Table(table...)), err
}

func needDisk(dir string, bytes int64) error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return err
	}
	if free := int64(disk.Bavail) * disk.Bsize; free < bytes {
		return fmt.Errorf("it needs %s in %s, which has %s: set TMPDIR, or lower -mib", measure.MiB(bytes), dir, measure.MiB(free))
	}
	return nil
}

// writeLargeTree returns the hash of the file, which is random so that nothing can compress it.
func (c *cluster) writeLargeTree(size int64) (string, error) {
	if err := c.writeTree(map[string]string{"bench.sls": "/large:\n  file.managed:\n    - source: salt://large\n"}); err != nil {
		return "", err
	}
	file, err := os.Create(c.path("tree/states/large"))
	if err != nil {
		return "", err
	}
	_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), size)
	if err := errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	return hashFile(file.Name())
}

func (c *cluster) checkLargeCopies(want string) error {
	for i := range c.minions {
		if got, err := hashFile(c.path(nodeID(i), "root/large")); err != nil || got != want {
			return errors.Join(fmt.Errorf("%s does not have the file", nodeID(i)), err)
		}
	}
	return nil
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return string(sum.Sum(nil)), err
}

func highestPeak(processes ...*exec.Cmd) (highest int64, err error) {
	for _, process := range processes {
		_, peak, err := measure.Memory(process.Process.Pid)
		if err != nil {
			return 0, err
		}
		highest = max(highest, peak)
	}
	return highest, nil
}
