package hostfunc

import (
	"context"
	"time"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
)

// gracePeriod is how long a call has to end after its context has.
const gracePeriod = time.Second

// Node implements render.Host for one run.
type Node struct {
	functions funcs.Registry
	env       Env
}

// NewNode returns a node that has those of the functions which templates may call.
func NewNode(functions funcs.Registry, machine *host.Host, run Run) *Node {
	if run.Mine == nil {
		run.Mine = mine.Alone(run.Grains, run.Pillar)
	}
	return &Node{functions.InTemplates(), Env{Run: run, Host: machine, Memory: map[any]any{}}}
}

// Has implements render.Host.
func (n *Node) Has(function string) (bool, error) {
	d := n.functions.Lookup(function)
	if d != nil && d.Needs != nil {
		if program := d.Needs(n.env.Grains, n.env.Pillar); program != "" {
			return false, &render.NotInstalledError{Function: function, Program: program}
		}
	}
	return d != nil, nil
}

// Call implements render.Host, for a function that the node has and that is not pure.
func (n *Node) Call(ctx context.Context, call render.Call) (value.Value, error) {
	d := n.functions.Lookup(call.Function)
	read := func() (value.Value, error) {
		var answer value.Value
		function, err := d.Bind(call.Args, call.Kwargs)
		if err == nil {
			answer, err = function.(Reader).Read(ctx, &n.env)
		}
		if err != nil {
			return nil, &jinja.FuncError{Name: call.Function, Err: err}
		}
		return answer, nil
	}
	if d.ReadsOnlyFiles {
		return n.withinLimit(ctx, read)
	}
	return read()
}

// withinLimit ends a call with its context, even one that searches a huge file or waits on a hung mount.
// Guards, slots and module.run need that, since they make calls outside any plan.
func (n *Node) withinLimit(ctx context.Context, read func() (value.Value, error)) (value.Value, error) {
	var answer value.Value
	var err error
	ended := make(chan any, 1) // with the cause of a panic, which is the caller's to recover
	go func() {
		defer func() { ended <- recover() }()
		answer, err = read()
	}()
	var overdue <-chan time.Time
	for done := ctx.Done(); ; {
		select {
		case cause := <-ended:
			if cause != nil {
				panic(cause)
			}
			return answer, err
		case <-done:
			done = nil
		case <-overdue:
			if n.env.Host.Draft().Abandon() {
				return nil, context.Cause(ctx)
			}
		}
		overdue = time.After(gracePeriod)
	}
}
