package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"kmaster/test/bench/internal/measure"
	"kmaster/test/bench/internal/workload"
)

// runs are the measurements of one kind of run.
type runs []measure.Usage

func medianOf[T ~int64](all runs, field func(measure.Usage) T) T {
	var values []T
	for _, usage := range all {
		values = append(values, field(usage))
	}
	return measure.Median(values)
}

func (r runs) wall() time.Duration {
	return medianOf(r, func(u measure.Usage) time.Duration { return u.Wall })
}
func (r runs) cpu() time.Duration {
	return medianOf(r, func(u measure.Usage) time.Duration { return u.CPU })
}
func (r runs) peak() int64 { return medianOf(r, func(u measure.Usage) int64 { return u.Peak }) }

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f s", d.Seconds()) }

// entrant is a contender with its workload written, and its results so far.
type entrant struct {
	contender
	workload         workload.Files
	place            place
	command          []string
	first, unchanged runs
}

func (c contender) enter(w workload.Files, dir string) (*entrant, error) {
	program, err := exec.LookPath(c.program)
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return nil, err
	}
	if dir, err = os.MkdirTemp(dir, ""); err != nil {
		return nil, err
	}
	args, err := c.prepare(w, place(dir))
	return &entrant{contender: c, workload: w, place: place(dir), command: append([]string{program}, args...)}, err
}

// takeTurn measures a first apply, and then some that have nothing to do.
func (e *entrant) takeTurn(repeats int) error {
	environment, err := e.reset()
	if err != nil {
		return err
	}
	written, err := e.run(environment, &e.first)
	for ; err == nil && repeats > 0; repeats-- {
		var last time.Time
		if last, err = e.run(environment, &e.unchanged); err == nil && !last.Equal(written) {
			err = errors.New("it wrote a file that was right already")
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	return nil
}

// reset leaves no output and no memory of earlier runs. Both are moved aside rather than removed,
// because ext4 is slow to create files near inodes that it has just freed.
func (e *entrant) reset() (environment []string, _ error) {
	for _, dir := range []string{e.place.out(), e.place.memory()} {
		if err := os.Rename(dir, fmt.Sprint(dir, len(e.first))); err != nil && len(e.first) > 0 {
			return nil, err
		}
		if err := os.Mkdir(dir, 0o700); err != nil {
			return nil, err
		}
	}
	if e.wake == nil {
		return nil, nil
	}
	return e.wake(e.place)
}

func (e *entrant) run(environment []string, results *runs) (lastWrite time.Time, _ error) {
	usage, err := runIsolated(e.command, append(environment, "HOME="+e.place.memory()))
	if err != nil {
		return lastWrite, err
	}
	*results = append(*results, usage)
	return e.workload.Verify(e.place.out())
}
