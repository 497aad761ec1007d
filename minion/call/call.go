// Package call calls one execution function on this node, for kmaster call and kminion call.
//
// A function that changes the host, or runs states, goes through converge.Run and so has the run lock and the journal.
// Any other is called directly, and writes nothing.
package call

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/minion/engine"
	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

// Call is a function with arguments that fit it.
type Call struct {
	*funcs.Definition
	Args     []value.Value
	Keywords *value.Dict

	bound any
}

// New refuses a function or an argument that there is not. Keywords may be nil.
func New(function string, args []value.Value, keywords *value.Dict) (_ *Call, err error) {
	defer value.CatchLimit(&err)
	c := &Call{Definition: Functions().Lookup(function), Args: args, Keywords: keywords.Copy()}
	if c.Definition == nil {
		return nil, diag.Errorf(diag.UnsupportedFunction, function, "there is no function %.80q%s", function, suggest.DidYouMean(function, Functions().Names()))
	}
	if c.bound, err = c.Bind(args, c.withDefaults()); err != nil {
		return nil, fmt.Errorf("%s: %w", function, err)
	}
	return c, nil
}

// withDefaults returns the keywords with what differs from a template's call. As on Salt's command line a command has a
// shell, and its time limit is the call's.
func (c *Call) withDefaults() *value.Dict {
	keywords := c.Keywords.Copy()
	if c.Effect != funcs.RunsCommand {
		return keywords
	}
	for key, v := range value.NewDict("python_shell", true, "timeout", 0).All() {
		if name := value.Str(key); slices.Contains(c.Signature().Names(), name) && !c.Gives(name, c.Args, c.Keywords) {
			keywords.Set(name, v)
		}
	}
	return keywords
}

// ReadsOnly reports whether the call cannot change the node.
func (c *Call) ReadsOnly() bool { return c.Effect == funcs.Pure || c.Effect == funcs.ReadsHost }

// CommandLine returns the command that the call runs, if it is one text.
func (c *Call) CommandLine() (string, bool) {
	given, _ := c.Signature().Match(c.Args, c.Keywords) // New has checked them
	line, isText := given.Get("cmd", nil).(string)
	return line, isText && c.Effect == funcs.RunsCommand
}

// IsDryRun reports whether the arguments ask for a dry run, as test=True does.
func (c *Call) IsDryRun() bool {
	states, ok := c.bound.(stateRunner)
	return ok && states.isDryRun()
}

// ChangesByStates reports whether the call applies states, unless its job is a dry run. Its caller must then hold drift repair.
func (c *Call) ChangesByStates() bool {
	_, ok := c.bound.(stateRunner)
	return ok && !c.IsDryRun()
}

// RepeatsTree reports whether the call's states are those of the job's tree, with the job's pillar.
func (c *Call) RepeatsTree() bool {
	states, ok := c.bound.(*slsID)
	return ok && states.Pillar.Len() == 0
}

// Outcome is all that leaves a call.
type Outcome struct {
	report.Node
	Reboot   *state.Reboot // what the function has asked for, or nil
	Rendered []string      // as for converge.Outcome
}

// Run makes the call with the grains, the pillar, the files and the folders of a job, which names no SLS. The job's
// Timeout is that of the whole call. The result has the pillar's secrets masked.
func (c *Call) Run(ctx context.Context, job converge.Job) report.Node {
	job.Reboots = engine.Reboots{}
	return c.RunForReboot(ctx, job).Node
}

// RunForReboot is Run for a caller that then makes the reboot which the function has asked for, if any.
func (c *Call) RunForReboot(ctx context.Context, job converge.Job) (outcome Outcome) {
	var node report.Node
	job.Timeout = cmp.Or(job.Timeout, engine.DefaultTimeout)
	if job.States == nil {
		job.States = tree.FromList(nil)
	}
	if job.Pillar == nil {
		job.Pillar = value.NewDict()
	}
	if c.IsDryRun() {
		job.Mode = engine.DryRun
	}
	limited, cancel := withTimeout(ctx, job.Timeout)
	defer cancel()
	switch function := c.bound.(type) {
	case stateRunner:
		job.Reboots.Refusal = "a call cannot go on with its states after that. Run an apply, or call system.reboot"
		node, outcome.Rendered = runStates(limited, job, function)
	case hostfunc.Changer:
		node, outcome.Reboot = c.change(limited, job, function)
	default:
		node = c.read(limited, job)
	}
	switch {
	case ctx.Err() != nil && node.Status == report.NodeFailed:
		node.Status = report.NodeInterrupted
	case ctx.Err() == nil && node.Status == report.NodeInterrupted: // by the time limit
		node.Status = report.NodeFailed
	}
	if len(node.Return) > report.MaxReturn {
		node.Return, node.Status, node.Errors = nil, report.NodeFailed, append(node.Errors, diag.From(report.ErrReturnTooLarge)...)
	}
	node.MapTexts(value.MaskOf(job.Pillar).Text)
	node.PublicReturn, node.Calls = c.Recorded, ""
	outcome.Node = node
	return outcome
}

func withTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("timed out after %s", limit))
}

var errStaged = errors.New("nothing was run, because the node is staged under --root and the function needs the running system")

// failure is the result of a call that has returned nothing. The error may quote an argument or a file, and so is private.
func failure(err error) report.Node {
	problems := slices.Clone(diag.From(err))
	for i := range problems {
		problems[i].PrivateFrom = 1
	}
	return report.Node{Status: report.NodeFailed, Errors: problems}
}
