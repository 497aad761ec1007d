// Package process runs programs with bounded time and output.
package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// killGrace is how long a process group has between SIGTERM and SIGKILL.
const killGrace = 2 * time.Second

// Command is a program and its arguments. No shell is involved.
type Command struct {
	Argv    []string
	Dir     string
	Stdin   string
	User    string        // run as this user, with that user's groups and home
	Group   string        // run with this primary group
	Env     []string      // KEY=value, added to the minion's own environment
	Timeout time.Duration // 0 leaves only the context's deadline

	Inherited   []string // if not nil, it stands for the minion's own environment
	AtHome      bool     // with no Dir, run in the user's home
	CleanEnv    bool     // take none of the minion's own environment
	Defaults    []string // like Env, but the login environment wins over these
	Login       bool     // give User the environment of a login
	LoginShell  string   // whose profiles that reads; by default the user's own
	PrependPath string   // folders to put in front of the PATH that results

	MergeOutput bool // standard error goes to Stdout too
	Background  bool // only start it: the result is empty, and nothing ends the command
}

// Result is how a command ended. A command that a signal ended has the code 128 plus the signal.
type Result struct {
	Stdout, Stderr string
	Code           int
	TimedOut       bool // by Command.Timeout
}

// Err returns nil if the command succeeded, and otherwise an error that holds what it printed.
func (r Result) Err(what string) error {
	said := strings.TrimSpace(r.Stderr)
	if said == "" {
		said = strings.TrimSpace(r.Stdout)
	}
	switch {
	case r.TimedOut:
		return fmt.Errorf("%s timed out", what)
	case r.Code == 0:
		return nil
	case said == "":
		return fmt.Errorf("%s exited with code %d", what, r.Code)
	}
	return fmt.Errorf("%s exited with code %d: %s", what, r.Code, said)
}

// Whole returns the standard output of a command that succeeded, unless it was cut.
func (r Result) Whole(what string) (string, error) {
	if len(r.Stdout) >= MaxOutput {
		return "", fmt.Errorf("the answer of %s is past the limit of %d MiB for captured output", what, MaxOutput>>20)
	}
	return r.Stdout, r.Err(what)
}

// Run runs c in a process group of its own, and ends that whole group on a timeout or when ctx ends.
// The error is for a command that could not start or that ctx ended; an exit code is not an error.
func Run(ctx context.Context, c Command) (Result, error) {
	if len(c.Argv) == 0 {
		return Result{}, errors.New("no command to run")
	}
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	cmd, err := prepare(ctx, c)
	if err != nil {
		return Result{}, err
	}
	if c.Background {
		return Result{}, startInBackground(cmd, c.Stdin)
	}
	if c.Stdin != "" {
		cmd.Stdin = strings.NewReader(c.Stdin)
		cmd.WaitDelay = killGrace
	}
	stdout, err := newCapture()
	if err != nil {
		return Result{}, err
	}
	stderr, err := newCapture()
	if err != nil {
		stdout.finish(0)
		return Result{}, err
	}
	cmd.Stdout, cmd.Stderr = stdout.writer, stderr.writer
	if c.MergeOutput {
		cmd.Stderr = stdout.writer
	}
	var result Result
	if err = cmd.Start(); err == nil {
		result, err = wait(ctx, cmd, c.Timeout)
	}
	result.Stdout, result.Stderr = stdout.finish(pipeTimeout), stderr.finish(pipeTimeout)
	return result, err
}

func prepare(ctx context.Context, c Command) (*exec.Cmd, error) {
	who, err := lookupIdentity(ctx, c.User, c.Group)
	if err != nil {
		return nil, err
	}
	if c.Dir != "" {
		// Left to exec, a missing folder is reported as a missing program.
		if _, err := os.Stat(c.Dir); err != nil {
			return nil, fmt.Errorf("working folder: %w", err)
		}
	} else if c.AtHome {
		c.Dir = who.home()
		if info, err := os.Stat(c.Dir); err != nil || !info.IsDir() {
			c.Dir = "/"
		}
	}
	variables, err := environment(ctx, c, who)
	if err != nil {
		return nil, err
	}
	program, err := findProgram(c.Argv[0], variables)
	if err != nil {
		return nil, err
	}
	return &exec.Cmd{
		Path: program, Args: c.Argv, Dir: c.Dir, Env: variables,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Credential: who.credential},
	}, nil
}

func wait(ctx context.Context, cmd *exec.Cmd, timeout time.Duration) (Result, error) {
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		close(exited)
	}()
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	var result Result
	var err error
	select {
	case <-exited:
	case <-expired:
		result.TimedOut = true
		killGroup(cmd.Process.Pid, exited)
	case <-ctx.Done():
		err = context.Cause(ctx)
		killGroup(cmd.Process.Pid, exited)
	}
	result.Code = cmd.ProcessState.ExitCode()
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		result.Code = 128 + int(status.Signal())
	}
	return result, err
}

// killGroup ignores errors from kill: they mean that the group has already gone.
func killGroup(leader int, exited <-chan struct{}) {
	_ = syscall.Kill(-leader, syscall.SIGTERM)
	select {
	case <-exited:
	case <-time.After(killGrace):
	}
	_ = syscall.Kill(-leader, syscall.SIGKILL)
	<-exited
}
