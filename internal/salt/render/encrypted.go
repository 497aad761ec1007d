package render

import (
	"context"
	"hash/crc32"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// NewForPillar returns a renderer of pillar files. Their templates see an encrypted value as its stamped ciphertext.
func NewForPillar(files tree.Files, grains *value.Dict, cache *Cache) *Renderer {
	r := New(files, Node{Grains: grains}, cache)
	r.files, r.ofPillar = tree.Mapped(files, secret.Stamped), true
	return r
}

type filterHook = func(name string, v value.Value, apply func(value.Value) value.Value) (value.Value, error)

func (r *Renderer) filterHook() filterHook {
	switch {
	case r.ofPillar:
		return func(name string, v value.Value, apply func(value.Value) value.Value) (value.Value, error) {
			result := apply(v)
			return result, checkKept("the filter "+name, result, v)
		}
	case len(r.standIns) > 0:
		return r.filterStandIn
	}
	return nil
}

// checkKept refuses a result that was computed from a ciphertext, such as its hash, as if that were the value.
func checkKept(what string, result value.Value, inputs ...value.Value) error {
	holds := func(v value.Value) bool {
		text, _ := value.AsString(v)
		return secret.Holds(text)
	}
	_, isNumber := result.(int)
	if _, isText := value.AsString(result); !isNumber && !isText || holds(result) {
		return nil
	}
	for _, input := range inputs {
		if holds(input) {
			return diag.Errorf(diag.BadSecret, "", "%s would work on the ciphertext, as values are decrypted only after the pillar's templates have run; "+
				"use it in a state, or encrypt its result", what)
		}
	}
	return nil
}

// guardText makes a function on texts treat ciphertexts and stand-ins as the filters do.
func (r *Renderer) guardText(name string, f function) function {
	return func(ctx context.Context, args jinja.Args) (value.Value, error) {
		inputs := append(args.Keywords.Copy().Values(), args.Positional...)
		if len(inputs) == 1 && strings.Contains(name, "decode") && r.isStandIn(inputs[0]) {
			return r.derive(inputs[0], name), nil
		}
		if name == "slsutil.deserialize" && len(args.Positional) == 2 && r.isStandIn(args.Positional[1]) {
			return r.shape(name, args.Positional[1]), nil
		}
		result, err := f(ctx, args)
		if err == nil && r.ofPillar {
			err = checkKept("it", result, inputs...)
		}
		return result, err
	}
}

// filterStandIn answers the filters that take a value apart, which a stand-in has not the shape for.
func (r *Renderer) filterStandIn(name string, v value.Value, apply func(value.Value) value.Value) (value.Value, error) {
	if document, ok := v.(standInDocument); ok {
		v = document.Secret
	}
	switch name {
	case "base64_decode", "load_json", "load_yaml", "int", "float":
		if r.isStandIn(v) {
			return r.shape(name, v), nil
		}
	}
	return apply(v), nil
}

func (r *Renderer) shape(filter string, v value.Value) value.Value {
	const firstPort, ports = 1024, 64_000 // a number that most arguments accept
	switch filter {
	case "base64_decode":
		return r.derive(v, filter)
	case "int", "float":
		return firstPort + int(crc32.ChecksumIEEE([]byte(value.Str(v)))%ports)
	}
	return standInDocument{r.derive(v, filter), r}
}

func (r *Renderer) isStandIn(v value.Value) bool {
	if len(r.standIns) == 0 {
		return false
	}
	text, _ := value.AsString(v)
	return r.standIns[text]
}

// derive returns the stand-in for a part of what v stands for.
func (r *Renderer) derive(v value.Value, part string) value.Secret {
	const length = 32
	text := secret.StandIn(value.Str(v)+" "+part, length)
	r.standIns[text] = true
	return r.witness.Copy(value.NewStandIn(text)).(value.Secret)
}

// HasStandIn reports whether text has, in it, the stand-in for an encrypted value.
func (r *Renderer) HasStandIn(text string) bool {
	for standIn := range r.standIns {
		if strings.Contains(text, standIn) {
			return true
		}
	}
	return false
}

// StandInReads grows whenever the stand-in for an encrypted value is read.
func (r *Renderer) StandInReads() int64 { return r.witness.StandInReads() }

// standInHint ends the message of a failure that may be due to a stand-in.
const standInHint = " (offline, an encrypted value is a stand-in; if its real shape matters here, give a sample with --set)"

// standInDocument is a stand-in that was loaded as JSON or YAML. It has every key, and prints as a stand-in.
type standInDocument struct {
	value.Secret
	r *Renderer
}

func (standInDocument) TypeName() string               { return "encrypted document" }
func (d standInDocument) Repr() string                 { return value.Repr(d.Secret) }
func (d standInDocument) Str() string                  { return d.Reveal() }
func (standInDocument) Truth() bool                    { return true }
func (d standInDocument) Equal(other value.Value) bool { return d.Str() == value.Str(other) }
func (standInDocument) Contains(string) (bool, error)  { return true, nil }

func (d standInDocument) Member(name string) (value.Value, bool, error) {
	if name != "get" {
		return d.at(name), true, nil
	}
	return &jinja.Func{Name: name, Call: func(_ context.Context, args jinja.Args) (value.Value, error) {
		var key, fallback value.Value
		err := args.Unpack("key", &key, "default?", &fallback)
		return d.at(value.Str(key)), err
	}}, true, nil
}

func (d standInDocument) at(key string) standInDocument {
	return standInDocument{d.r.derive(d.Secret, key), d.r}
}
