package hostfunc

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/api/inventory"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
)

// Recorder is a Node that keeps the first answer to each call, for an inventory.
// It leaves out whatever may hold a secret.
type Recorder struct {
	*Node
	// Renderer is the one that makes the calls. It must be set before the first.
	Renderer *render.Renderer

	seen    map[string]bool
	entries []string
	size    int
}

// Call implements render.Node.
func (r *Recorder) Call(ctx context.Context, call render.Call) (value.Value, error) {
	answer, err := r.Node.Call(ctx, call)
	if err != nil || !isRecorded(r.functions.Lookup(call.Function), answer) {
		return answer, err
	}
	args, kwargs := value.NewList(call.Args...), call.Kwargs.Copy()
	if !r.mayBeDerived(value.NewList(args, value.NewList(kwargs.Pairs()...))) && !r.holdsSecret(value.NewList(args, kwargs, answer)) {
		r.keep(value.NewDict("fun", call.Function, "args", args, "kwargs", kwargs), "return", answer)
	}
	return answer, nil
}

// Has implements render.Node.
func (r *Recorder) Has(function string) (bool, error) {
	exists, err := r.Node.Has(function)
	if err == nil && !exists && !r.mayBeDerived(function) {
		r.keep(value.NewDict("fun", function), "absent", true)
	}
	return exists, err
}

// JSON returns the calls as a --calls file has them, or "" if there are none.
func (r *Recorder) JSON() string {
	if len(r.entries) == 0 {
		return ""
	}
	return "[" + strings.Join(r.entries, ",") + "]"
}

func isRecorded(d *funcs.Definition, answer value.Value) bool {
	switch answer.(type) {
	case bool, int:
		return true
	}
	return d.Recorded
}

// mayBeDerived reports whether v has text that no template has literally, in a run that has read a secret.
func (r *Recorder) mayBeDerived(v value.Value) bool {
	return r.Renderer.SecretReads() > 0 && anyScalar(v, func(scalar value.Value) bool {
		return r.Renderer.ScrubValue(scalar) == value.Masked
	})
}

func (r *Recorder) holdsSecret(v value.Value) bool {
	return anyScalar(v, func(scalar value.Value) bool {
		text := value.Str(scalar)
		return r.Renderer.Mask(text) != text
	})
}

// anyScalar reports whether test holds for a key or a value in v. A secret passes unread.
func anyScalar(v value.Value, test func(value.Value) bool) bool {
	items, nested := value.AsSequence(v)
	switch v := v.(type) {
	case value.Secret:
		return true
	case *value.Dict:
		items, nested = v.Pairs(), true
	}
	if !nested {
		return test(v)
	}
	return slices.ContainsFunc(items, func(item value.Value) bool { return anyScalar(item, test) })
}

func (r *Recorder) keep(entry *value.Dict, field string, answer value.Value) {
	key, err := codec.JSON(entry, codec.JSONOptions{SortKeys: true})
	if err != nil || r.seen[key] {
		return
	}
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	r.seen[key] = true
	entry.Set(field, answer)
	if text, err := codec.JSON(entry, codec.JSONOptions{}); err == nil && r.size+len(text)+len("[]") <= inventory.MaxCalls {
		r.entries, r.size = append(r.entries, text), r.size+len(text)+1
	}
}
