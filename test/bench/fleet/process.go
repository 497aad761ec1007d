package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// waitLimit bounds every wait, so that a fleet that is stuck fails the run.
const waitLimit = 5 * time.Minute

// event is a line of a JSON log.
type event struct {
	Message string `json:"msg"`
	ID      string `json:"id"`
	Address string `json:"address"`
	Took    time.Duration
}

// process is a child that runs until it is stopped, or this program dies.
type process struct {
	cmd   *exec.Cmd
	input io.WriteCloser
	ended chan struct{}

	mu     sync.Mutex
	events map[string]map[string]event // by message and ID
	last   string                      // line
}

func start(cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: cmd, ended: make(chan struct{}), events: map[string]map[string]event{}}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	log, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if p.input, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.ended)
		for lines := bufio.NewScanner(log); lines.Scan(); {
			p.note(lines.Text())
		}
		_ = cmd.Wait() // whoever waits for an event reports an early end
	}()
	return p, nil
}

func (p *process) note(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last = line
	var e event
	if json.Unmarshal([]byte(line), &e) != nil {
		progress(line)
		return
	}
	if p.events[e.Message] == nil {
		p.events[e.Message] = map[string]event{}
	}
	p.events[e.Message][e.ID] = e
}

// take waits until a message has been logged with count different IDs. It forgets them, and returns the one with no ID.
func (p *process) take(message string, count int) (event, error) {
	for deadline := time.After(waitLimit); ; {
		p.mu.Lock()
		seen, last := len(p.events[message]), p.last
		if seen >= count {
			defer p.mu.Unlock()
			defer delete(p.events, message)
			return p.events[message][""], nil
		}
		p.mu.Unlock()
		select {
		case <-p.ended:
			return event{}, fmt.Errorf("%s ended, after: %s", p.cmd, p.last)
		case <-deadline:
			return event{}, fmt.Errorf("%s logged %q for %d of %d, and then: %s", p.cmd, message, seen, count, last)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (p *process) stop(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	<-p.ended
}

// cpu returns the time that the processes have used so far, in user and kernel mode.
func cpu(processes ...*process) (total time.Duration, err error) {
	for _, p := range processes {
		var used unix.Timespec
		if err := unix.ClockGettime(int32(^p.cmd.Process.Pid<<3|2), &used); err != nil { // as clock_getcpuclockid(3) names it
			return 0, fmt.Errorf("the CPU time of %s: %w", p.cmd, err)
		}
		total += time.Duration(used.Nano())
	}
	return total, nil
}

// self returns a command for a part of this program.
func self(args ...string) *exec.Cmd {
	path, _ := os.Executable() // an empty path fails to start
	return exec.Command(path, args...)
}
