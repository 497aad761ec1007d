package engine

import (
	"cmp"
	"errors"
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/sls"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// Trace is what a state's result does not say, for the offline commands.
type Trace struct {
	*state.Instance
	Fault     *diag.Problem // why it failed
	Faults    []Fault       // every fault that no host could mend
	Refusal   *diag.Problem // the one of them that is about no argument, template or requisite
	Sensitive bool
	Steps     []host.Step
	Reactors  []*sls.Chunk
	Targets   func(requisite string) []*sls.Chunk
}

// Fault is a problem of a state, and the argument that it is about, if any.
type Fault struct {
	diag.Problem
	Argument string
}

func (r *run) trace(t *task) Trace {
	trace := Trace{Instance: &t.Instance, Sensitive: t.sensitive, Steps: t.result.steps, Targets: t.targets}
	if err := t.result.err; err != nil && t.Definition != nil && diag.From(err)[0].File == "" {
		if _, ofArgument := errors.AsType[*arguments.Error](err); !ofArgument {
			trace.Refusal = new(t.locate(err))
		}
	}
	if err := cmp.Or(t.invalid, t.result.err); err != nil {
		trace.Fault = new(t.locate(err))
		for _, fault := range slices.Concat(unjoin(t.invalid), t.faultsOfGiven(), []error{t.result.err}) {
			if fault == nil || host.IsMissing(fault) {
				continue
			}
			found := Fault{Problem: t.locate(fault)}
			if argument, ok := errors.AsType[*positioned](fault); ok {
				found.Argument = argument.name
			}
			if !slices.Contains(trace.Faults, found) {
				trace.Faults = append(trace.Faults, found)
			}
		}
	}
	reactors, seen := []*task(nil), map[*sls.Chunk]bool{}
	for _, s := range t.watchedAs {
		reactors = append(reactors, s.reactors...)
	}
	for _, reactor := range slices.AppendSeq(reactors, t.requisites[preRequired].all()) {
		if !seen[reactor.Chunk] {
			seen[reactor.Chunk], trace.Reactors = true, append(trace.Reactors, reactor.Chunk)
		}
	}
	return trace
}

func (t *task) targets(requisite string) []*sls.Chunk {
	var chunks []*sls.Chunk
	if k, known := requisiteNames[requisite]; known {
		for target := range t.requisites[k].all() {
			chunks = append(chunks, target.Chunk)
		}
	}
	return chunks
}

// locate places an error at its argument, in its template, or else at the state.
func (t *task) locate(err error) diag.Problem {
	if argument, ok := errors.AsType[*positioned](err); ok {
		problem := diag.At(argument.where, "%w", argument.err)
		if slices.Contains([]diag.Kind{diag.Other, diag.BadArgument, diag.Undefined, diag.MissingMember}, problem.Class.Kind) {
			return problem.Of(diag.BadArgument, argument.name)
		}
		return problem
	}
	if problems := diag.From(err); problems[0].File != "" {
		return problems[0]
	}
	return diag.At(t.Chunk.Pos, "%w", err)
}

func unjoin(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	var all []error
	for _, part := range joined.Unwrap() {
		all = append(all, unjoin(part)...)
	}
	return all
}

// faultsOfGiven returns the faults in the arguments that are written, of which a failed task's result has only the first.
func (t *task) faultsOfGiven() []error {
	if t.Definition == nil {
		return nil
	}
	_, faults := t.decodeKnown()
	return slices.DeleteFunc(faults, func(fault error) bool {
		argument, ok := errors.AsType[*arguments.Error](fault)
		return !ok || !t.Chunk.Args.Has(argument.Name)
	})
}
