package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"kmaster/test/bench/internal/measure"
	"kmaster/test/bench/internal/workload"
)

const maxSlowTurns = 3

// targets say how many times faster than a peer kminion is to be.
var targets = []struct {
	peer  string
	first bool
	ratio float64
}{{"CFEngine", false, 8}, {"Salt", false, 100}, {"CFEngine", true, 2}}

// compare has the contenders take turns, so that a change in the machine's load meets them all.
func (s settings) compare(dir string) error {
	entrants, err := s.enterAll(dir)
	if err != nil {
		return err
	}
	for turn := range s.turns {
		for _, e := range entrants {
			switch {
			case !e.slow:
				err = e.takeTurn(3)
			case turn < maxSlowTurns:
				err = e.takeTurn(1)
			}
			if err != nil {
				return err
			}
		}
	}
	fmt.Printf("%d files, median wall time. Every run left the same tree.\n\n%s\n%s\n", s.files, resultTable(entrants), targetTable(entrants))
	if s.chart == "" {
		return nil
	}
	return os.WriteFile(s.chart, []byte(chart(entrants)), 0o644)
}

// enterAll returns the contenders that are installed, kminion first.
func (s settings) enterAll(dir string) ([]*entrant, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var entrants []*entrant
	for i, c := range []contender{kminion(s.kminion), floor(self), cfengine(), salt()} {
		switch e, err := c.enter(workload.Files(s.files), dir); {
		case i > 0 && errors.Is(err, exec.ErrNotFound):
			fmt.Printf("%s is left out: %s is not on the PATH.\n\n", c.name, c.program)
		case err != nil:
			return nil, err
		default:
			entrants = append(entrants, e)
		}
	}
	return entrants, nil
}

func resultTable(entrants []*entrant) string {
	rows := [][]string{{"Program", "First apply", "Nothing to do", "Its CPU time", "Its peak memory"}}
	for _, e := range entrants {
		rows = append(rows, []string{
			e.name, seconds(e.first.wall()), seconds(e.unchanged.wall()), seconds(e.unchanged.cpu()), measure.MiB(e.unchanged.peak()),
		})
	}
	return measure.Table(rows...)
}

func targetTable(entrants []*entrant) string {
	rows := [][]string{{"Work", "Peer", "Times faster", "Target", "Verdict"}}
	for _, target := range targets {
		for _, peer := range entrants {
			if peer.name != target.peer {
				continue
			}
			work, theirs, ours := "Nothing to do", peer.unchanged, entrants[0].unchanged
			if target.first {
				work, theirs, ours = "First apply", peer.first, entrants[0].first
			}
			ratio := theirs.wall().Seconds() / ours.wall().Seconds()
			rows = append(rows, []string{work, peer.name, fmt.Sprintf("%.1f", ratio), fmt.Sprint(target.ratio), measure.Verdict(ratio >= target.ratio)})
		}
	}
	return measure.Table(rows...)
}
