package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"kmaster/internal/api/report"
	"kmaster/test/bench/internal/measure"
)

const repeats = 5

// passage is what an apply took of a link.
type passage struct {
	first, unchanged time.Duration // the second is the quickest of several
	calls            float64       // to the master, for an unchanged apply
	bytes            int64         // likewise
}

// slowLink finds round trips as the time that a delay adds, which also counts the waits for flow control.
func (b bench) slowLink(ctx context.Context, most int, roundTrip time.Duration) (string, error) {
	table := [][]string{{"Files", "First apply", "Round trips", "Unchanged", "Round trips", "Calls", "Bytes"}}
	var trips, calls []float64
	for _, files := range []int{max(most/100, 10), max(most/10, 10), most} {
		near, err := b.passage(ctx, files, 0)
		if err != nil {
			return "", err
		}
		far, err := b.passage(ctx, files, roundTrip)
		if err != nil {
			return "", err
		}
		added := float64(far.unchanged-near.unchanged) / float64(roundTrip)
		trips, calls = append(trips, added), append(calls, far.calls)
		table = append(table, []string{
			fmt.Sprint(files), fmt.Sprintf("%.2f s", far.first.Seconds()), fmt.Sprintf("%.1f", float64(far.first-near.first)/float64(roundTrip)),
			fmt.Sprintf("%.2f s", far.unchanged.Seconds()), fmt.Sprintf("%.1f", added), fmt.Sprint(far.calls), fmt.Sprint(far.bytes),
		})
	}
	level := slices.Max(trips)-slices.Min(trips) < 0.5 && slices.Max(calls) == slices.Min(calls)
	return fmt.Sprintf("`kmaster apply`, with the command and the minion each a round trip of %s from the master:\n\n%s\n"+
		"An unchanged apply takes as many round trips for any number of files: %s\n", roundTrip, measure.Table(table...), measure.Verdict(level)), nil
}

func (b bench) passage(ctx context.Context, files int, delay time.Duration) (passage, error) {
	p := passage{unchanged: math.MaxInt64, calls: math.Inf(1)}
	err := b.withCluster(ctx, 1, nil, func(c *cluster) error {
		c.relay.roundTrip.Store(int64(delay))
		first, err := c.applyWorkload(ctx, files)
		p.first = first.Wall
		for i := 0; i < repeats && err == nil; i++ {
			err = c.repeatApply(ctx, &p)
		}
		return err
	})
	return p, err
}

func (c *cluster) repeatApply(ctx context.Context, p *passage) error {
	const calls = "kmaster_calls_total"
	if err := c.awaitChecked(ctx); err != nil {
		return err
	}
	before, err := c.scrape(calls)
	if err != nil {
		return err
	}
	c.relay.bytes.Store(0)
	usage, err := c.apply(ctx, report.NodeOK)
	if err != nil {
		return err
	}
	after, err := c.scrape(calls)
	p.unchanged, p.calls, p.bytes = min(p.unchanged, usage.Wall), min(p.calls, after[calls]-before[calls]), c.relay.bytes.Load()
	return err
}
