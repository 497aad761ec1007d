package engine

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/slot"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// unknowable is why a dry run does not make a slot's call.
type unknowable string

func (u unknowable) Error() string { return string(u) }

// findSlots notes the arguments that have slots, and faults those that could never be filled.
func (t *task) findSlots() {
	written := t.Chunk.AsWritten()
	note := func(name string, v value.Value) {
		if !slot.In(v) {
			return
		}
		_, err := slot.All(v)
		switch {
		case name == "onlyif" || name == "unless": // filled as each entry is tried
		case name == "name" || !isCommon(name) || name == "creates" || name == "runas" || arguments.Takes(t.Definition.New(), name):
			t.slots = append(t.slots, name)
		default:
			err = errors.New("this argument is needed before the state runs, so it cannot be a slot; use {{ salt[...] }}")
		}
		if err != nil {
			t.unusable = errors.Join(t.unusable, t.explain(&arguments.Error{Name: name, Err: err}))
		}
	}
	note("name", written.Name)
	for key, v := range written.Args.All() {
		note(value.Str(key), v)
	}
}

// fillSlots makes the calls of a task whose guards let it run, and returns its function with their answers.
// If the task cannot go on, it returns the result instead.
func (r *run) fillSlots(ctx context.Context, t *task, v verdict, lookahead bool) (state.Function, *result) {
	written := t.Chunk.AsWritten()
	name, args := written.Name, written.Args.Copy()
	for _, argument := range t.slots {
		var filled value.Value
		var err error
		if argument != "name" {
			filled, err = r.fill(ctx, t, args.Get(argument), v.omitted)
			args.Set(argument, filled)
		} else if filled, err = r.fill(ctx, t, name, v.omitted); err == nil {
			name, err = arguments.Scalar(filled)
		}
		if err != nil {
			return nil, new(r.unfilled(ctx, t, &arguments.Error{Name: argument, Err: err}, v, lookahead))
		}
	}
	reads := r.Renderer.SecretReads()
	t.Chunk.Fill(name, args)
	function, faults := t.decodeAll()
	t.sensitive = t.sensitive || r.Renderer.SecretReads() != reads
	t.Chunk.Sensitive = t.Chunk.Sensitive || t.sensitive
	if len(faults) > 0 {
		return nil, new(failed(faults[0]))
	}
	return function, nil
}

// fill returns a value with its slots filled.
func (r *run) fill(ctx context.Context, t *task, v value.Value, behind omitted) (value.Value, error) {
	reads := r.Renderer.SecretReads()
	defer func() { t.sensitive = t.sensitive || r.Renderer.SecretReads() != reads }()
	return slot.Fill(v, func(call render.Call) (value.Value, error) {
		if exists, err := r.Renderer.Has(call.Function); exists && err == nil {
			if cause := r.mayAffect(t, call, behind); cause != "" {
				return nil, unknowable(cause + " may change the answer of " + call.Function)
			}
		}
		if r.definitionOf(call).Effect != funcs.Pure && r.Mode != Preview {
			if err := r.Host.Flush(); err != nil {
				return nil, err
			}
			r.noteSlotReads(t, call)
		}
		return r.Renderer.Call(ctx, r.asUserOf(t, call))
	})
}

// definitionOf returns what is known of a call's function. One that the run lacks has the worst effect.
func (r *run) definitionOf(call render.Call) *funcs.Definition {
	return cmp.Or(r.Calls.Lookup(call.Function), &funcs.Definition{})
}

// mayAffect names what a dry run has left out that a call's answer may depend on.
func (r *run) mayAffect(t *task, call render.Call, behind omitted) string {
	view, function := r.Host.View(), r.definitionOf(call)
	switch {
	case !r.Mode.IsDry() || r.Mode == Preview:
	case function.Effect == funcs.Pure:
		if t.grains.stale && !function.IgnoresGrains {
			return "an earlier reload_grains"
		}
	case view.HasUnknownEffects(host.PackageContents):
		return "an earlier package change"
	case view.HasUnknownEffects(host.CommandEffects) || behind.command:
		return "an earlier command"
	case function.ReadsOnlyFiles && len(r.uncertain) == 0: // these see the pending files
	case behind.pending || r.anyPending():
		return "an earlier change"
	}
	return ""
}

func (r *run) anyPending() bool {
	for _, earlier := range slices.Backward(r.finished) {
		if earlier.result.pending {
			return true
		}
	}
	return false
}

// noteSlotReads passes on to a task whether what its slot reads is secret or private.
// Nothing tells which files a command has read, so whatever it prints is private.
func (r *run) noteSlotReads(t *task, call render.Call) {
	private := r.definitionOf(call).Private
	cwd, _ := call.Kwargs.Get("cwd").(string)
	for _, text := range value.Texts(value.NewList(value.NewList(call.Args...), call.Kwargs)) {
		for _, name := range append(Words(text), text) {
			if !path.IsAbs(name) {
				name = path.Join(cwd, name)
			}
			t.sensitive = t.sensitive || r.isSecret(name)
			if info, err := r.Host.View().Stat(name); path.IsAbs(name) && err == nil && info.IsFile() {
				private = private || !r.Host.View().WorldReadable(name)
			}
		}
	}
	t.privacy.quotes, t.privacy.erred = t.privacy.quotes || private, t.privacy.erred || private
}

// unfilled is the result of a task whose slot has no answer.
func (r *run) unfilled(ctx context.Context, t *task, err error, v verdict, lookahead bool) result {
	cause, unsure := errors.AsType[unknowable](err)
	if !unsure {
		return r.unplanned(t, err, v, lookahead)
	}
	r.uncertain[t.subject()] = true
	outcome := result{status: report.Unknown, comment: "Cannot know: " + string(cause) + " in a slot", omitted: omitted{pending: true, command: v.command}}
	if lookahead || t.Definition.Reach == state.Files && !slices.Contains(t.slots, "name") {
		return outcome
	}
	// Later states must reckon with whatever this one would do.
	action := host.Action{UnknownEffects: host.CommandEffects}
	if t.Subject == state.Package {
		action.UnknownEffects = host.PackageContents
	}
	draft := r.Host.Draft()
	draft.Act(action)
	if _, err := r.Host.Accept(ctx, draft, len(r.finished)); err != nil {
		return failed(err)
	}
	outcome.command, outcome.acts = true, true
	return outcome
}
