// Fleet measures a real master under many minions, driven by the real command line. Run it with `make bench-fleet`.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"kmaster/test/bench/internal/measure"
)

// bench is one run: its settings, and what it has found.
type bench struct {
	dir, bin       string
	runs, atOnce   int
	targets, costs [][]string
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "fleet:", err)
		os.Exit(1)
	}
}

func run() error {
	// The program starts copies of itself for these parts.
	parts := map[string]func([]string) error{"host-minions": hostMinions, "host-streams": hostStreams, "host-salt": hostSalt}
	if len(os.Args) > 1 && parts[os.Args[1]] != nil {
		return parts[os.Args[1]](os.Args[2:])
	}
	b := &bench{targets: [][]string{{"Work", "Figure", "Target", "Verdict"}}, costs: [][]string{{"Cost", "Figure"}}}
	only := flag.String("row", "", "run only this row: apply, cpu or scale")
	minions := flag.Int("minions", 0, "size of the fleet (default: 10 for apply, 1000 for cpu, 10000 for scale)")
	flag.IntVar(&b.runs, "runs", 5, "times to repeat each timed command")
	flag.IntVar(&b.atOnce, "at-once", 200, "minions that enrol at the same time, up to 1250")
	flag.StringVar(&b.bin, "bin", "", "`folder` with a kmaster and a kminion to measure, such as ones with symbols for a profiler (default: build them)")
	flag.Parse()
	rows := []row{{"apply", 10, b.apply}, {"cpu", 1000, b.cpu}, {"scale", 10000, b.scale}}
	if rows = slices.DeleteFunc(rows, func(r row) bool { return *only != "" && r.name != *only }); len(rows) == 0 {
		return fmt.Errorf("there is no row %q", *only)
	}
	if b.runs < 1 || b.atOnce < 1 || *minions < 0 {
		return errors.New("-runs, -at-once and -minions must be positive")
	}
	err := b.measure(rows, *minions)
	fmt.Printf("%s\n%s\n%s\n", measure.Table(b.targets...), measure.Table(b.costs...), measure.Hardware())
	return err
}

type row struct {
	name    string
	minions int
	run     func(*cluster, int) error
}

func (b *bench) measure(rows []row, minions int) (err error) {
	if b.dir, err = measure.Scratch(); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.bin == "" {
		b.bin = b.dir
		for _, program := range []string{"kmaster", "kminion"} {
			if _, err := measure.Build(b.bin, program); err != nil {
				return err
			}
		}
	}
	for _, r := range rows {
		if minions > 0 {
			r.minions = minions
		}
		c, err := newCluster(b.bin, b.dir+"/"+r.name)
		if err == nil {
			err = r.run(c, r.minions)
		}
		c.close()
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	return nil
}

func (b *bench) target(work, figure, target string, met bool) {
	b.targets = append(b.targets, []string{work, figure, target, measure.Verdict(met)})
	progress(work, figure)
}

func (b *bench) cost(what, format string, figures ...any) {
	b.costs = append(b.costs, []string{what, fmt.Sprintf(format, figures...)})
	progress(b.costs[len(b.costs)-1]...)
}

func progress(parts ...string) { fmt.Fprintln(os.Stderr, strings.Join(parts, ": ")) }

// each divides a time among the minions, in milliseconds.
func each(total time.Duration, minions int) float64 { return total.Seconds() * 1000 / float64(minions) }
