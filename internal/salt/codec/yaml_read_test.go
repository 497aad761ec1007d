package codec_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
	"kmaster/test/treetest"
)

var documents = map[string]string{
	"":                                    "None",
	"# nothing\n---\n":                    "None",
	"\ufeffa: |\r\n  é\r\n  b\r\n":        `{'a': 'é\nb\n'}`,
	"[-1:30, 1:30.5, -.inf, 0x_f, 0_10]":  "[-90, 90.5, -inf, 15, 10]",
	"[99999999999999999999, -0, +1, -.5]": "['99999999999999999999', 0, 1, '-.5']",
	"[!!str 1, !!int '2', !!float 3, !!bool 'no', !!binary aGk=]": "['1', 2, 3.0, False, 'hi']",
	"a: &a {x: 1}\nb: &b {y: 2}\nc: {z: 3, <<: [*a, *b]}":         "{'a': {'x': 1}, 'b': {'y': 2}, 'c': {'y': 2, 'x': 1, 'z': 3}}",
	"{=: 1, '<<': 2}": "{'=': 1, '<<': 2}",
	"password: !":     "{'password': ''}",
}

func TestLoadYAML(t *testing.T) {
	for text, want := range documents {
		if got, err := codec.LoadYAML("f", []byte(text)); err != nil || value.Repr(got) != want {
			t.Errorf("%q gave %s, %v; want %s", text, value.Repr(got), err, want)
		}
	}
}

func TestYAMLErrors(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	chain := "a0: &a0 []\n"
	for i := 1; i < 250; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
		chain += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i, i-1)
	}
	for text, want := range map[string]string{
		"a: 1\nb: 2\na: 3":            "f:3: conflicting ID 'a': the same key is at f:1",
		"1: a\ntrue: b":               "f:2: conflicting ID True",
		"a: 1\n---\nb: 2":             "f:2: a second YAML document",
		"a: 1\nb\nc: 2":               "f:2: invalid YAML",
		"a:\n\t- b":                   "f:2: invalid YAML",
		"a: 1\nb: \x1b":               "f:2: invalid YAML",
		"a: {{ b }}":                  "not rendered",
		"a: &a [*a]":                  "contains it",
		"a: !secret [b]":              "one text at a time",
		"<<: 1":                       "<< needs a mapping",
		"\xff\xfea\x00":               "UTF-16",
		bomb:                          "alias expansion limit",
		chain:                         "nesting limit of 200",
		strings.Repeat("[", 100_000):  "nesting limit of 200",
		strings.Repeat("- ", 100_000): "nesting limit of 200",
		"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 100) + "]": "alias expansion limit",
	} {
		_, err := codec.LoadYAML("f", []byte(text))
		treetest.WantError(t, err, want)
	}
}

func TestMessagesQuoteNoValue(t *testing.T) {
	for _, text := range []string{
		"a: *hunter2", "a: &hunter2!", "a: !hunter2 x", "a: !!int hunter2", "a: hunter2: b", "a: 'hunter2", "a: [hunter2", "a: %hunter2",
		"a: !!binary hunter2", "a: !hunter2!x y", "%hunter2\n---", "{hunter2: 1, hunter2: 2}", "a: !secret hunter2",
	} {
		_, err := codec.ParseYAML("f", []byte(text), codec.ParseOptions{Sensitive: true})
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave the error %v", text, err)
		}
	}
}

func TestSecret(t *testing.T) {
	secret, ok := treetest.Dict(t, "pin: !secret 0012").Get("pin").(value.Secret)
	if !ok || secret.Reveal() != "0012" {
		t.Errorf("got %#v", secret)
	}
}

func TestReadsWhatJSONWrites(t *testing.T) {
	var values *rapid.Generator[value.Value]
	nested := rapid.Deferred(func() *rapid.Generator[value.Value] { return values })
	text := rapid.StringOf(rapid.RuneFrom([]rune("a1 :#-'\"\\\né日")))
	values = rapid.OneOf(rapid.Int().AsAny(), rapid.Bool().AsAny(), text.AsAny(),
		rapid.Map(rapid.SliceOfN(nested, 0, 3), func(items []value.Value) value.Value { return value.NewList(items...) }),
		rapid.Custom(func(t *rapid.T) value.Value { return value.NewDict(text.Draw(t, "key"), nested.Draw(t, "value")) }))
	rapid.Check(t, func(t *rapid.T) {
		want := values.Draw(t, "value")
		written, _ := codec.JSON(want, codec.JSONOptions{Indent: 1})
		got, err := codec.LoadYAML("f", []byte("\ufeff"+strings.ReplaceAll(written, "\n", "\r\n")))
		if err != nil || value.Repr(got) != value.Repr(want) {
			t.Fatalf("%s gave %s, %v", written, value.Repr(got), err)
		}
	})
}

func FuzzLoadYAML(f *testing.F) {
	for text := range documents {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := codec.LoadYAML("f", data)
		if err != nil && diag.From(err)[0].File != "f" {
			t.Fatalf("the error has no file: %v", err)
		}
		value.DeepCopy(v) // panics on a value past the limits
	})
}
