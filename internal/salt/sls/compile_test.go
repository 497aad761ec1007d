package sls_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/test/treetest"
)

func compile(t testing.TB, files tree.Files, cache *render.Cache, names ...string) ([]*sls.Chunk, error) {
	node := render.Node{Pillar: treetest.Dict(t, "{password: !secret hunter2}")}
	return sls.Compile(t.Context(), render.New(files, node, cache), names)
}

func mustCompile(t testing.TB, archive string) []*sls.Chunk {
	t.Helper()
	chunks, err := compile(t, treetest.Files("-- m.sls --\n"+archive), nil, "m")
	if err != nil {
		t.Fatal(err)
	}
	return chunks
}

func summary(chunks []*sls.Chunk) string {
	var parts []string
	for _, c := range chunks {
		part := c.Name
		if c.Args.Len() > 0 {
			part += strings.ReplaceAll(value.Repr(c.Args), "'", "")
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}

func TestCompile(t *testing.T) {
	for _, c := range []struct{ name, archive, want string }{
		{"glob and environment in an include", "include: ['x.*', {base: y}]\n-- x/b.sls --\nb: t.f\n-- x/a/init.sls --\na: t.f\n-- y.sls --\ny: t.f", "a b y"},
		{"include spelt with an escape", "\"\\x69nclude\": [y]\n-- y.sls --\ny: t.f", "y"},
		{"include spelt over two lines", "?  \"inc\\\n  lude\"\n: [y]\n-- y.sls --\ny: t.f", "y"},
		{"exclude", "include: [a, b]\nexclude: [{sls: 'a*'}, {id: b1}]\n-- a.sls --\ninclude: [c]\na: t.f\n-- b.sls --\nb1: t.f\nb2: t.f\n-- c.sls --\nc: t.f", "c b2"},
		{"an excluded file extends nothing", "include: [a]\nexclude: [a]\nx: t.f\n-- a.sls --\nextend: {x: {t: [k: 1]}}\na: {t.f: [require_in: [x]]}", "x"},
		{"name replaces names", "x: {t.f: [names: [a, b]]}\nextend: {x: {t: [name: c]}}", "c"},
		{"require_in an SLS", "include: [a]\nx: {t.f: [require_in: [sls: a]]}\n-- a.sls --\na: t.f", "a{require: [{t: x}]} x{require_in: [{sls: a}]}"},
		{"prereq_in", "a: {t.f: [prereq_in: {t: b}]}\nb: t.f", "a{prereq_in: {t: b}} b{prereq: [{t: a}]}"},
		{"use_in", "a: {t.f: [k: 1, use_in: [b]]}\nb: t.f", "a{k: 1, use_in: [b]} b{k: 1}"},
		{"a renamed state is found by its new name", "a: {t.f: [name: p]}\nb: {t.f: [watch_in: [t: q]]}\nextend: {p: {t: [name: q]}}", "q{watch: [{t: b}]} b{watch_in: [{t: q}]}"},
		{"an aliased list is extended for one state", "a: {t.f: [require: &r [x]]}\nb: {t.f: [require: *r]}\nextend: {a: {t: [require: [y]]}}", "a{require: [x, y]} b{require: [x]}"},
		{"a template changes the pillar for the next", "{% do pillar.update({'k': 1}) %}\ninclude: [a]\n-- a.sls --\na: {t.f: [k: {{ pillar.k }}]}", "a{k: 1}"},
		{"plain YAML", "#!yaml\na: {t.f: [k: '{{ x }}']}", "a{k: {{ x }}}"},
		{"JSON", "#! jinja | json\n{\"a\": {\"t.f\": [{\"k\": {{ 1e3 }} }]}}", "a{k: 1000.0}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := summary(mustCompile(t, c.archive)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestErrors(t *testing.T) {
	for archive, want := range map[string][]string{
		"include: [a]\nx: t.f\n-- a.sls --\n{% if true %}\n\nx: t.f\n{% endif %}":           {`a.sls:3: conflicting ID "x": it is also declared at m.sls:2`},
		"{% for i in [1, 2] %}\nx: t.f\n{% endfor %}\n":                                     {"m.sls:2: conflicting ID 'x': the same key is at m.sls:2"},
		"a: t.f\n{% include 'part.jinja' %}\n-- part.jinja --\n\nb: {{ pillar.port }}":      {"part.jinja:2:", "port"},
		"{% for i in range(9) %}\na{{ i }}: t.f\n{% endfor %}\nb: c: d":                     {"m.sls:4: invalid YAML"},
		"{% include 'part.jinja' %}\n-- part.jinja --\n{# one\ntwo #}\nb: c: d":             {"part.jinja:3: invalid YAML"},
		"include: [ngnix, a]\nx:\n  t.f:\n-- a.sls --\n{{ nope }}\n-- nginx.sls --":         {`m.sls:1: there is no SLS "ngnix"; did you mean "nginx"?`, "a.sls:1:", "m.sls:3:"},
		"a: {t.f: [require: b]}\nb: {t: []}\nc: {t.f: [mode 644]}\nd: {t.f: ['k:1']}":       {"m.sls:1: require", "m.sls:2:", "m.sls:3:", "m.sls:4:"},
		"a: {t.f: [k: v]}\nb: {t.f: [k: v]}\nc: {t.f: [require_in: [t: v]]}":                {"m.sls:3: require_in is ambiguous", "m.sls:1 and m.sls:2"},
		"a: {t.f: [require: [t.f: b]]}":                                                     {`takes only the module, "t"`},
		"a: {t.f: [names: [[b]]]}":                                                          {"entry 1 of names"},
		"include: [{dev: a}]":                                                               {`environment "dev"`},
		"include: [..a]":                                                                    {"above the root"},
		"#!py\ndef run(): pass":                                                             {`m.sls:1: the renderer "py" is not supported`},
		"#!jinja|yaml|gpg":                                                                  {`"jinja|yaml|gpg"`},
		"- a":                                                                               {"must be a mapping"},
		"a: {t.f: [k: !secret x]}":                                                          {"pillar file"},
		"a: {t.f: [names: {{ range(60000)|list }}], u.f: [names: {{ range(60000)|list }}]}": {"limit of 100000 states"},
	} {
		_, err := compile(t, treetest.Files("-- m.sls --\n"+archive), nil, "m")
		treetest.WantError(t, err, want...)
		if _, ok := errors.AsType[diag.List](err); !ok {
			t.Errorf("%q gave a %T", archive, err)
		}
	}
}

func TestPositionsAndWarnings(t *testing.T) {
	c := mustCompile(t, `{% set mode = 644 %}
{#- two
lines #}
a:
  t.f:
    {%- for key in ['x', 'y'] %}
    - {{ key }}: 1
    {%- endfor %}
    - require_in: [nowhere]
  require: [t: b]
extend:
  a: {t: [x: 2]}
`)[0]
	got := fmt.Sprint(c.Pos, c.PosOf("x"), c.PosOf("y"), len(c.Warnings))
	if want := "m.sls:4 m.sls:12 m.sls:7 2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	treetest.WantError(t, c.Warnings, "m.sls:10: this require is ignored", `m.sls:9: require_in is ignored for "nowhere"`)
}

func TestSensitive(t *testing.T) {
	chunks := mustCompile(t, `include: [s]
plain: t.f
extended: t.f
user: {t.f: [use: [own]]}
-- s.sls --
own: {t.f: [k: {{ pillar.password }}]}
extend: {extended: {t: [k: {{ pillar.password }}]}}`)
	for _, c := range chunks {
		if c.Sensitive == (c.ID == "plain") {
			t.Errorf("%s: Sensitive is %v", c.ID, c.Sensitive)
		}
	}
}

func TestErrorsHideSecrets(t *testing.T) {
	for _, text := range []string{
		"X: t.f\nX: t.f", "a: {t.f: [X y]}", "a: {t.f: [require_in: [t: X]]}", "include: [X]", "a: *X", "X: 1", "extend: {X: {X: []}}",
		"{{ {}[pillar.password|upper] }}", "{{ raise(pillar.password) }}", "{% load_yaml as d %}{X: 1, X: 2}{% endload %}",
		"{% include pillar.password|upper %}", "{{ salt['network.calc_net'](pillar.password|upper) }}",
	} {
		text = strings.ReplaceAll(text, "X", "{{ pillar.password|upper }}")
		_, err := compile(t, treetest.Files("-- m.sls --\n"+text), nil, "m")
		if err == nil || strings.Contains(strings.ToLower(err.Error()), "hunter2") {
			t.Errorf("%s gave the error %v", text, err)
		}
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := sls.Compile(ctx, render.New(treetest.Files("-- m.sls --"), render.Node{}, nil), []string{"m"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// Whatever includes what, each file is compiled once and depth first, and the cache changes nothing.
func TestIncludeGraphs(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		includes := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 5), 0, 3), 6, 6).Draw(rt, "includes")
		texts := map[string]string{}
		for i, list := range includes {
			text := fmt.Sprintf("s%d: {t.f: [require: [], require_in: [s0]]}\n", i)
			for n, other := range list {
				if n == 0 {
					text += "include:\n"
				}
				text += fmt.Sprintf("- f%d\n", other)
			}
			texts[fmt.Sprintf("f%d.sls", i)] = text
		}
		var want []string
		seen := map[int]bool{}
		var visit func(int)
		visit = func(i int) {
			if !seen[i] {
				seen[i] = true
				for _, other := range includes[i] {
					visit(other)
				}
				want = append(want, fmt.Sprint("s", i))
			}
		}
		visit(0)
		cache := render.NewCache()
		first, err := compile(t, treetest.FromMap(texts), cache, "f0")
		if err != nil || !slices.EqualFunc(first, want, func(c *sls.Chunk, id string) bool { return c.ID == id }) {
			rt.Fatalf("got %s, %v, want %v", summary(first), err, want)
		}
		before := summary(first)
		if again, _ := compile(t, treetest.FromMap(texts), cache, "f0"); summary(again) != before {
			rt.Fatalf("got %s, and from the cache %s", before, summary(again))
		}
	})
}

func BenchmarkCompile(b *testing.B) {
	for _, each := range []int{100, 1000, 9999} {
		texts := map[string]string{"hub.sls": "hub: {service.running: [name: by-name]}"}
		for f := range 10 {
			var text strings.Builder
			for i := range each {
				fmt.Fprintf(&text, "f%d-%d:\n  file.managed:\n    - name: /etc/%[1]d/%[2]d\n    - contents: line %[2]d\n    - mode: '0644'\n"+
					"    - makedirs: true\n    - watch_in:\n      - service: by-name\n", f, i)
			}
			texts[fmt.Sprintf("f%d.sls", f)] = text.String()
		}
		files := treetest.FromMap(texts)
		b.Run(fmt.Sprint(10*each), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if chunks, err := compile(b, files, nil, "*"); len(chunks) != 10*each+1 {
					b.Fatal(len(chunks), err)
				}
			}
		})
	}
}
