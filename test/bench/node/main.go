// Node measures kminion apply on one machine: beside its peers, and as the number of states grows.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"kmaster/test/bench/internal/measure"
	"kmaster/test/bench/internal/workload"
)

// settings are the flags.
type settings struct {
	only, chart, kminion  string
	files, largest, turns int
}

func main() {
	if err := dispatch(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// dispatch runs the benchmark, or one of the two parts for which it starts itself.
func dispatch(args []string) error {
	switch {
	case len(args) > 1 && args[0] == "isolated":
		return runInside(args[1:])
	case len(args) == 3 && args[0] == "floor":
		return runFloor(args[1], args[2])
	}
	var s settings
	flag.StringVar(&s.only, "only", "", "measure only `peers` or growth")
	flag.IntVar(&s.files, "files", 1000, "files in the comparison with peers")
	flag.IntVar(&s.largest, "largest", 100_000, "states in the largest run of growth, which also runs a tenth and a hundredth")
	flag.IntVar(&s.turns, "turns", 5, "runs of which the median counts")
	flag.StringVar(&s.chart, "chart", "", "draw the comparison with peers in this SVG `file`")
	flag.StringVar(&s.kminion, "kminion", "", "measure this `program` instead of building one")
	flag.Parse()
	switch {
	case flag.NArg() > 0, s.only != "" && s.only != "peers" && s.only != "growth":
		return errors.New("there are no arguments, and -only takes peers or growth")
	case s.files < workload.Folders, s.largest < 200*workload.Folders, s.turns < 1:
		return fmt.Errorf("the least sizes are -files %d, -largest %d and -turns 1", workload.Folders, 200*workload.Folders)
	}
	return s.run()
}

func (s settings) run() error {
	dir, err := measure.Scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if s.kminion == "" {
		if s.kminion, err = measure.Build(dir, "kminion"); err != nil {
			return err
		}
	}
	fmt.Printf("%s\n\n", measure.Hardware())
	if s.only != "growth" {
		if err := s.compare(dir); err != nil {
			return err
		}
	}
	if s.only == "peers" {
		return nil
	}
	return s.grow(dir)
}
