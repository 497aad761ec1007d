package main

import (
	"fmt"

	"kmaster/internal/salt/tree"
	"kmaster/test/bench/internal/measure"
	"kmaster/test/bench/internal/workload"
)

// maxGrowth is how much more a state may cost in a run ten times as large, for growth to count as linear.
const maxGrowth = 1.5

// grow measures kminion alone at three sizes.
func (s settings) grow(dir string) error {
	rows := [][]string{{"States", "First apply", "Its peak memory", "Nothing to do", "Its peak memory"}}
	var worst float64
	var previous []float64
	for _, size := range []int{s.largest / 100, s.largest / 10, s.largest} {
		const slsFiles = workload.Folders + 1
		files := min(size-workload.Folders, tree.MaxFiles-slsFiles)
		e, err := kminion(s.kminion).enter(workload.Files(files), dir)
		for turn := 0; err == nil && turn < s.turns && (turn == 0 || size < s.largest); turn++ {
			err = e.takeTurn(3)
		}
		if err != nil {
			return err
		}
		rows = append(rows, []string{
			fmt.Sprint(files + workload.Folders), seconds(e.first.wall()), measure.MiB(e.first.peak()), seconds(e.unchanged.wall()), measure.MiB(e.unchanged.peak()),
		})
		costs := []float64{float64(e.first.wall()), float64(e.first.peak()), float64(e.unchanged.wall()), float64(e.unchanged.peak())}
		for i, before := range previous {
			worst = max(worst, costs[i]/before)
		}
		previous = costs
	}
	fmt.Printf("%s\nTen times the states cost at most %.1f times as much. Target, linear (up to %.0f): %s.\n",
		measure.Table(rows...), worst, 10*maxGrowth, measure.Verdict(worst <= 10*maxGrowth))
	return nil
}
