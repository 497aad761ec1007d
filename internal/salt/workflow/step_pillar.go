package workflow

import (
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/value"
)

const secretTag = "!secret "

// assignments returns a step's pillar in the form of --set. Each value gets its own, so that one which takes the
// place of a node's secret is a secret too.
func (c *compiler) assignments(argument string, pillar *value.Dict) (set []string, err error) {
	c.meter.Spend(c.meter.Measure(pillar).Structure)
	if !canBeSplit(pillar) {
		return nil, arguments.Invalid(argument, "each key at the top of a pillar must be a text without a colon or an equals sign, "+
			"and a number there must be written out in digits")
	}
	var add func(prefix string, dict *value.Dict)
	add = func(prefix string, dict *value.Dict) {
		for key, v := range dict.All() {
			if inner, _ := v.(*value.Dict); inner.Len() > 0 && canBeSplit(inner) {
				add(prefix+value.Str(key)+":", inner)
				continue
			}
			assignment := prefix + value.Str(key) + "=" + c.flowYAML(v)
			c.meter.Spend(len(assignment))
			set = append(set, assignment)
		}
	}
	add("", pillar)
	// A master decrypts what --set holds, and this text may come from a node's event.
	if slices.ContainsFunc(set, secret.Holds) {
		return nil, arguments.Invalid(argument, "a step cannot pass on an encrypted value; put it in the node's own pillar")
	}
	if c.holdsSecret(value.NewList(keysWithin(pillar)...)) {
		return nil, arguments.Invalid(argument, "a secret cannot be a key")
	}
	return set, nil
}

// canBeSplit reports whether each entry of a mapping can be a --set of its own. That reads 1.0e+20 as a text.
func canBeSplit(dict *value.Dict) bool {
	for key, v := range dict.All() {
		text, _ := key.(string)
		if text == "" || text != strings.TrimSpace(text) || strings.ContainsAny(text, ":=") {
			return false
		}
		if _, isFloat := v.(float64); isFloat {
			if literal, _ := codec.YAMLLiteral(v); literal != value.Str(v) {
				return false
			}
		}
	}
	return true
}

func keysWithin(v value.Value) (keys []value.Value) {
	items, _ := value.AsSequence(v)
	if dict, ok := v.(*value.Dict); ok {
		keys, items = dict.Keys(), dict.Values()
	}
	for _, item := range items {
		keys = append(keys, keysWithin(item)...)
	}
	return keys
}

// flowYAML writes a value on one line, with each part that comes from a secret marked as one.
func (c *compiler) flowYAML(v value.Value) string {
	var parts []string
	if dict, ok := v.(*value.Dict); ok {
		for key, item := range dict.All() {
			parts = append(parts, c.flowYAML(key)+": "+c.flowYAML(item))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	if items, ok := value.AsSequence(v); ok {
		for _, item := range items {
			parts = append(parts, c.flowYAML(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	if c.holdsSecret(v) {
		return secretTag + strconv.Quote(value.Str(v))
	}
	if _, isText := value.AsString(v); !isText {
		if literal, ok := codec.YAMLLiteral(v); ok {
			return literal
		}
	}
	return strconv.Quote(value.Str(v))
}

// holdsSecret reports whether a value has a secret of --set in it, or something that may be made from one.
func (c *compiler) holdsSecret(v value.Value) bool {
	if c.renderer.SecretReads() == 0 {
		return false
	}
	switch v := v.(type) {
	case nil, bool:
		return false
	case *value.Dict:
		return slices.ContainsFunc(append(v.Keys(), v.Values()...), c.holdsSecret)
	}
	if items, ok := value.AsSequence(v); ok {
		return slices.ContainsFunc(items, c.holdsSecret)
	}
	text := value.Str(v)
	return c.renderer.HoldsSecret(text) || c.renderer.Scrub(text) != text
}

// checkPublic refuses a secret in an argument that is stored and shown in the clear.
func (c *compiler) checkPublic(argument string, v value.Value) error {
	if c.holdsSecret(v) {
		return arguments.Invalid(argument, "it holds a secret, which a step can pass on only under pillar")
	}
	return nil
}

// PublicSet returns Set with each value that has a secret in it masked.
func (a *Apply) PublicSet() []string {
	set := slices.Clone(a.Set)
	for i, assignment := range set {
		if key, text, _ := strings.Cut(assignment, "="); strings.Contains(text, secretTag) {
			set[i] = key + "=" + value.Masked
		}
	}
	return set
}
