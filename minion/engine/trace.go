package engine

import (
	"cmp"
	"errors"
	"slices"

	"kmaster/internal/diag"
	"kmaster/internal/sls"
	"kmaster/minion/host"
)

// Trace is what a state's result does not say, for the offline commands.
type Trace struct {
	Chunk     *sls.Chunk
	Fault     *diag.Problem // why it failed
	Missing   bool          // the fault is that the host lacks something
	Sensitive bool
	Steps     []host.Step
	Reactors  []*sls.Chunk
}

func (t *task) trace() Trace {
	trace := Trace{Chunk: t.chunk, Sensitive: t.result.sensitive, Steps: t.result.steps}
	if err := cmp.Or(t.invalid, t.result.err); err != nil {
		trace.Fault, trace.Missing = &diag.Problem{Pos: t.chunk.Pos, Message: err.Error()}, host.IsMissing(err)
		if argument, ok := errors.AsType[*positioned](err); ok {
			trace.Fault = &diag.Problem{Pos: argument.where, Message: argument.err.Error()}
		} else if problems := diag.From(err); problems[0].File != "" {
			trace.Fault = &problems[0]
		}
	}
	for _, reactor := range slices.Concat(t.reactors, t.requisites[preRequired]) {
		if !slices.Contains(trace.Reactors, reactor.chunk) {
			trace.Reactors = append(trace.Reactors, reactor.chunk)
		}
	}
	return trace
}
