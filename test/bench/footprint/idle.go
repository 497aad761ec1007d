package main

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	"kmaster/internal/api/report"
	"kmaster/test/bench/internal/measure"
)

const restTime = 5 * time.Second

func (b bench) idle(ctx context.Context, states int) (string, error) {
	table := [][]string{{"Process", "RSS", "PSS", "Of that, anonymous", "Target", ""}}
	err := b.withCluster(ctx, 1, nil, func(c *cluster) error {
		if _, err := c.applyWorkload(ctx, states); err != nil {
			return err
		}
		if err := c.awaitChecked(ctx); err != nil {
			return err
		}
		time.Sleep(restTime)
		for _, p := range []struct {
			name    string
			process *exec.Cmd
			target  int64
		}{{"Minion", c.minions[0], 20 << 20}, {"Master", c.master, 40 << 20}} {
			m, err := memoryOf(p.process)
			if err != nil {
				return err
			}
			table = append(table, []string{
				p.name, measure.MiB(m.rss), measure.MiB(m.pss), measure.MiB(m.anonymous), measure.MiB(p.target), measure.Verdict(m.rss <= p.target),
			})
		}
		_, err := c.apply(ctx, report.NodeOK)
		return err
	})
	return fmt.Sprintf("Idle memory, %s after an apply of %d states:\n\n%s", restTime, states, measure.Table(table...)), err
}
