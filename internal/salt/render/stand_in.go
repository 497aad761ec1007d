package render

import (
	"context"
	"hash/crc32"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/value"
)

// answerForStandIn answers a function that would take a stand-in apart, as filterStandIn does. For any other call it returns nil.
func (r *Renderer) answerForStandIn(d *funcs.Definition, given arguments.Given) value.Value {
	switch {
	case d.Decodes != "" && r.isStandIn(given.Get(d.Decodes, nil)):
		return r.derive(given.Get(d.Decodes, nil), d.Name)
	case d.Parses != "" && r.isStandIn(given.Get(d.Parses, nil)):
		return standInDocument{r.derive(given.Get(d.Parses, nil), d.Name), r}
	}
	return nil
}

// filterStandIn answers the filters that take a value apart, which a stand-in has not the shape for.
func (r *Renderer) filterStandIn(name string, v value.Value, apply func(value.Value) value.Value) (value.Value, error) {
	if document, ok := v.(standInDocument); ok {
		v = document.Secret
	}
	switch name {
	case "base64_decode", "load_json", "load_yaml", "int", "float":
		if r.isStandIn(v) {
			return r.filtered(name, v), nil
		}
	}
	return apply(v), nil
}

// filtered returns the stand-in for what a filter makes of one.
func (r *Renderer) filtered(filter string, v value.Value) value.Value {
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
	return r.secretReads.Copy(value.NewStandIn(text)).(value.Secret)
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
func (r *Renderer) StandInReads() int64 { return r.secretReads.StandInReads() }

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
