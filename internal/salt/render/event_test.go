package render_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/shellquote"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

// withEvent renders and parses an SLS in which x is from an event, and leaves the result escaped.
func withEvent(t *testing.T, x value.Value, sls string) (value.Value, error) {
	files := treetest.FromMap(map[string]string{"a.sls": "{% set x = pillar.event.data.x %}" + sls})
	r := render.New(files, render.Node{Event: value.NewDict("node", "010", "data", value.NewDict("x", x))}, nil)
	source, err := r.SLS(t.Context(), "a", must.Get(files.File("a.sls")), nil)
	if err != nil {
		return nil, err
	}
	root, err := source.Parse(codec.ParseOptions{})
	return root.Value, err
}

func TestAnEventsTextStaysOneValueHoweverItIsPrinted(t *testing.T) {
	pieces := []string{
		"a", "or", " ", "  ", "\n", "\r\n", "\t", ": ", "- ", " #", ",", "[", "]", "{{ 7*7 }}", "{% x %}", "'", `"`, `\`, `\u2841`, "*", "&a", "!!str",
		"|", ">", "---", "...", "\u2028", "\u0085", "\ufeff", "\u2841", "é", "😀", "\x00", "\x7f", "$(id)", "=", "<", "\nb: {salt.function: [tgt: '*']}",
	}
	const sls = `
plain: {{ x }}
single: '{{ x }}'
double: "{{ x }}"
flow: [{{ x }}, z]
block: |-
  {{ x }}
json: {{ x | json }}
tojson: {{ [x] | tojson }}
yaml: {{ {'k': x} | yaml }}
encoded: {{ x | yaml_encode }}
shell: echo {{ x | quote }}
length: {{ x | length }}
`
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		text := ""
		for range 1 + random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		escaped, err := withEvent(t, text, sls)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		got := must.Get(render.UnescapeValue(escaped)).(*value.Dict)
		quoted, _ := got.Delete("shell")
		want := value.NewDict("plain", text, "single", text, "double", text, "flow", value.NewList(text, "z"), "block", text, "json", text,
			"tojson", value.NewList(text), "yaml", value.NewDict("k", text), "encoded", text, "length", len([]rune(text)))
		if !value.Equal(got, want) || quoted != "echo "+shellquote.Quote(text) {
			t.Fatalf("%q gave %s and %q", text, value.Repr(got), quoted)
		}
	}
}

func TestTemplatesDecideOnAnEventsWordsAndAreRefusedItsPunctuation(t *testing.T) {
	const sls = "\na: {% if x == 'disk full' or ',' in x %}1{% else %}2{% endif %}"
	must.Equal(t, "words", value.Repr(must.Get(withEvent(t, "disk full", sls))), "{'a': 1}")
	must.Equal(t, "punctuation that plays no part", value.Repr(must.Get(withEvent(t, "a: b", sls))), "{'a': 2}")
	for _, sls := range []string{sls, "\n{% for n in x.split(',') %}{{ n }}: 1{% endfor %}", "\na: {{ x.split(',')[1] }}"} {
		_, err := withEvent(t, "a,b", sls)
		must.FailWith(t, err, "a.sls:2: this depends on punctuation")
		must.Equal(t, "the kind", diag.ClassOf(err).Kind, diag.EventText)
	}
}

func TestAnEventCanOnlySpellOutAName(t *testing.T) {
	for _, text := range []string{"*", "web?", "a,b", "a or b", "not a", "L@a", "role:web", "[ab]", "..", "a|b"} {
		for _, sls := range []string{"{{ x }}", "{{ x | json }}", "{{ x | lower | trim }}"} {
			_, err := render.UnescapeName(value.Str(must.Get(withEvent(t, text, sls))))
			must.FailWith(t, err, "only plain words")
		}
	}
	for _, text := range []string{"web-1.example.com", "a--b"} {
		must.Equal(t, text, must.Get(render.UnescapeName(value.Str(must.Get(withEvent(t, text, "{{ x }}"))))), text)
	}
	must.Equal(t, "an ID like a number", must.Get(render.UnescapeName(value.Str(must.Get(withEvent(t, "", "{{ pillar.event.node }}"))))), "010")

	_, err := render.UnescapeValue(must.Get(withEvent(t, "__slot__:salt:cmd.run(id)", "a: [{{ x }}]")))
	must.Equal(t, "a slot is refused", err != nil && strings.Contains(err.Error(), "slot"), true)
}

func TestAListFromAnEventIsStructureOnlyWhereThatIsAskedFor(t *testing.T) {
	for _, x := range []value.Value{value.NewList("a", "B"), value.NewDict("runas", value.NewList("root"))} {
		for _, sls := range []string{"\ntgt: {{ x }}", "\narg: [{{ x | default('') | lower }}]"} {
			_, err := withEvent(t, x, sls)
			must.FailWith(t, err, "a.sls:2: the event has a list or a mapping")
		}
		for _, sls := range []string{"x: {{ x | json }}", "{{ pillar.event.data }}"} {
			must.Equal(t, sls, value.Equal(must.Get(withEvent(t, x, sls)), value.NewDict("x", x)), true)
		}
	}
}
