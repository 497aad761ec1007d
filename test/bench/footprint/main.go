// Footprint measures what the real programs take of a machine and a network: memory when idle and while a large file
// travels, round trips over a slow link, and growth over many jobs.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"kmaster/test/bench/internal/measure"
)

// bench is what every row needs.
type bench struct {
	bin     string // the folder of both programs
	scratch string
}

var rowNames = []string{"idle", "file", "delay", "jobs"}

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal("footprint: ", err)
	}
}

func run(ctx context.Context) (err error) {
	var b bench
	only := flag.String("row", "", "run only this `row`: "+strings.Join(rowNames, ", "))
	flag.StringVar(&b.bin, "bin", "", "absolute path of a `folder` with both programs (default: build them)")
	states := flag.Int("states", 1000, "idle and delay: file states in the largest tree")
	delay := flag.Duration("delay", 100*time.Millisecond, "delay: of a round trip; a longer one is easier to tell from a busy machine")
	mib := flag.Int64("mib", 1024, "file: its size")
	jobs := flag.Int("jobs", 10_000, "jobs: how many")
	minions := flag.Int("minions", 10, "file and jobs: the size of the fleet")
	flag.Parse()
	if *only != "" && !slices.Contains(rowNames, *only) {
		return fmt.Errorf("-row must be one of %s", strings.Join(rowNames, ", "))
	}
	if *states < 100 || *delay < time.Millisecond || *mib < 1 || *jobs < 1000 || *minions < 2 {
		return errors.New("the least sizes are -states 100, -delay 1ms, -mib 1, -jobs 1000 and -minions 2")
	}
	if b.scratch, err = measure.Scratch(); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if b.bin == "" {
		b.bin = b.scratch
		for _, program := range []string{"kmaster", "kminion"} {
			if _, err := measure.Build(b.bin, program); err != nil {
				return err
			}
		}
	}
	rows := map[string]func() (string, error){
		"idle":  func() (string, error) { return b.idle(ctx, *states) },
		"file":  func() (string, error) { return b.largeFile(ctx, *mib<<20, *minions) },
		"delay": func() (string, error) { return b.slowLink(ctx, *states, *delay) },
		"jobs":  func() (string, error) { return b.manyJobs(ctx, *jobs, *minions) },
	}
	fmt.Println(measure.Hardware())
	for _, name := range rowNames {
		if *only == "" || *only == name {
			text, err := rows[name]()
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			fmt.Print("\n", text)
		}
	}
	return nil
}
