package engine

import (
	"cmp"
	"errors"
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/sls"
	"kmaster/minion/host"
)

// Trace is what a state's result does not say, for the offline commands.
type Trace struct {
	Chunk     *sls.Chunk
	Fault     *diag.Problem // why it failed
	Faults    diag.List     // every fault that no host could mend
	Refusal   *diag.Problem // the one of them that is about no argument, template or requisite
	Sensitive bool
	Steps     []host.Step
	Reactors  []*sls.Chunk
	Targets   func(requisite string) []*sls.Chunk
}

func (r *run) trace(t *task) Trace {
	trace := Trace{Chunk: t.chunk, Sensitive: t.sensitive, Steps: t.result.steps, Targets: t.targets}
	if err := t.result.err; err != nil && t.definition != nil && diag.From(err)[0].File == "" {
		if _, ofArgument := errors.AsType[*arguments.Error](err); !ofArgument {
			trace.Refusal = new(t.locate(err))
		}
	}
	if err := cmp.Or(t.invalid, t.result.err); err != nil {
		trace.Fault = new(t.locate(err))
		for _, fault := range slices.Concat(unjoin(t.invalid), r.argumentFaults(t), []error{t.result.err}) {
			if fault != nil && !host.IsMissing(fault) && !slices.Contains(trace.Faults, t.locate(fault)) {
				trace.Faults = append(trace.Faults, t.locate(fault))
			}
		}
	}
	reactors, seen := []*task(nil), map[*sls.Chunk]bool{}
	for _, s := range t.watchedAs {
		reactors = append(reactors, s.reactors...)
	}
	for _, reactor := range slices.AppendSeq(reactors, t.requisites[preRequired].all()) {
		if !seen[reactor.chunk] {
			seen[reactor.chunk], trace.Reactors = true, append(trace.Reactors, reactor.chunk)
		}
	}
	return trace
}

func (t *task) targets(requisite string) []*sls.Chunk {
	var chunks []*sls.Chunk
	if k, known := requisiteNames[requisite]; known {
		for target := range t.requisites[k].all() {
			chunks = append(chunks, target.chunk)
		}
	}
	return chunks
}

// locate places an error at its argument, in its template, or else at the state.
func (t *task) locate(err error) diag.Problem {
	if argument, ok := errors.AsType[*positioned](err); ok {
		problem := diag.At(argument.where, "%w", argument.err)
		problem.Class.Kind = cmp.Or(problem.Class.Kind, diag.BadArgument)
		return problem
	}
	if problems := diag.From(err); problems[0].File != "" {
		return problems[0]
	}
	return diag.At(t.chunk.Pos, "%w", err)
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

// argumentFaults decodes again and again without each faulty argument, since decoding stops at the first.
func (r *run) argumentFaults(t *task) []error {
	chunk := *t.chunk
	chunk.Args = chunk.Args.Copy()
	probe := &task{chunk: &chunk, definition: t.definition, options: t.options, slots: t.slots}
	var faults []error
	for {
		_, err := r.decode(probe)
		argument, ok := errors.AsType[*arguments.Error](err)
		if !ok || !chunk.Args.Has(argument.Name) {
			return faults
		}
		faults = append(faults, err)
		chunk.Args.Delete(argument.Name)
	}
}
