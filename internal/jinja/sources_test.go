package jinja

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSourcesAgreeWithSource(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"a", "  ", "\n", "{{ 'x\\ny' }}", "{#\n#}", "{{ m() }}", "{% for i in [1, 2] -%}\n b\n{% endfor %}", "{% filter indent %}\nc\n{% endfilter %}",
	})
	rapid.Check(t, func(rt *rapid.T) {
		template, err := Parse("f", "{% macro m() %}\nd\n e{% endmacro %}"+strings.Join(rapid.SliceOf(pieces).Draw(rt, "pieces"), "")+".")
		if err != nil {
			rt.Fatal(err)
		}
		out, err := Env{}.Render(t.Context(), File{Template: template})
		sources := out.Sources()
		if err != nil || len(sources) != strings.Count(out.Text, "\n")+1 {
			rt.Fatalf("%d sources for %q, %v", len(sources), out.Text, err)
		}
		for i, got := range sources {
			if want := out.Source(i + 1); got != want {
				rt.Fatalf("line %d of %q: got %v, want %v", i+1, out.Text, got, want)
			}
		}
	})
}
