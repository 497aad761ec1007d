package jinja_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
	"kmaster/test/must"
)

func TestNewlinesAndByteOrderMark(t *testing.T) {
	for source, want := range map[string]string{
		"": "", "\n": "\n", "a": "a", "a\n": "a\n", "a\n\n": "a\n\n", "a\r\nb\r\n": "a\nb\n", "{ a } {": "{ a } {",
		"\ufeff{{ 'é' }}\r\n":                "é\n",
		"{% if true %}\nx\n{% endif %}\n":    "\nx\n\n",
		"{% if true -%}\nx\n{%- endif -%}\n": "x\n",
		"{{ 'a\r\nb'|length }}":              "3",
	} {
		if got, err := render(t, source); err != nil || got != want {
			t.Errorf("%q: got %q, %v, want %q", source, got, err, want)
		}
	}
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	tree := files{"lib": "\n{% macro m(d) %}\n{{ d.port }}{% endmacro %}", "broken": "\n\n{{ 1 + }}", "bad.yaml": "{% set x = 1 -%}\na: 1\na: 2"}
	for source, want := range map[string]string{
		"\n{{ {}.nope }}":                                   "main:2: 'dict object' has no attribute 'nope'",
		"{% set x = {\n'a': 1,\n'b': nope.c } %}":           "main:3: 'nope' is undefined",
		"{% if false %}\n{% elif nope %}{% endif %}":        "main:2: 'nope' is undefined",
		"{% from 'lib' import m %}{{ m({}) }}":              "lib:3: 'dict object' has no attribute 'port'",
		"{% from 'lib' import m %}{{ m({'port': 1}) + 1 }}": "main:1: can only concatenate",
		"{% from 'lib' import q %}\n{{ q }}":                "main:2: the template 'lib' (imported at main:1) does not export 'q'",
		"{% include 'broken' ignore missing %}":             "broken:3: Jinja syntax error: expected an expression, got '}}'",
		"\n{% include 'gone' %}":                            "main:2: cannot load template 'gone'",
		"{% import_yaml 'bad.yaml' as d %}":                 "bad.yaml:3: ",
		"\n{% load_json as d %}\n[1,\n,]{% endload %}":      "main:4: invalid JSON",
		"{{ '[\n,'|load_json }}":                            "main:2: load_json: line 2 of the text",
		"a\n{% for x in y %}\n{% endif %}":                  "main:3: Jinja syntax error: unknown tag 'endif'; the 'for' of line 2 needs 'else' or 'endfor'",
		"a\n{% if x %}\n\n":                                 "main:2: Jinja syntax error: unexpected end of the template",
		"a\n\xff":                                           "main:2: a template must be UTF-8 text",
		"{{ 'ls'|which }}":                                  "main:1: 'which' is not available in top and pillar files",
		"{{ 1|json_query('[@,@][]|' * 60 ~ '@') }}":         "main:1: a list is past the size limit",
		"{{ 1|json_query('(' * 200) }}":                     "main:1: json_query: the expression is past the nesting limit",
		"{{ {}|json_query('a..b') }}":                       "main:1: json_query: at column 3 of the expression",
		"{{ 'a'|indent(size=1) }}":                          "main:1: indent: got an unexpected keyword argument 'size'",
		"{{ [1]|select }}":                                  "main:1: cannot print a generator",
		"{{ {'items': 1}.items }}":                          "main:1: cannot print the method 'items'",
		"{{ raise('no ' ~ 1) }}":                            "main:1: no 1",
	} {
		tree["main"] = source
		if _, err := tree.renderFile(t.Context(), "main", nil); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", source, err, want)
		}
	}
}

// Each line of output holds the place where it is written.
func TestLineMap(t *testing.T) {
	tree := files{
		"main": `main:1
{% from 'lib' import m -%}
{# a
comment -#}
{% for i in range(2) -%}
main:6 {{ i }}
{% endfor -%}
  {{ m()|indent(2) }}
{% include 'part' %}
{% include 'child' without context %}
{{ 'main:11\nmain:11' }}
{% filter lower -%}
MAIN:13
MAIN:14
{% endfilter -%}
main:16
`,
		"lib":    "{% macro m() -%}\nlib:2\n  lib:3\n{%- endmacro %}",
		"part":   "part:1\npart:2\n",
		"child":  "{% extends 'parent' %}\n{% block b %}child:2{% endblock %}",
		"parent": "parent:1\n{% block b %}{% endblock %}\nparent:3",
		"static": "static:1\r\nstatic:2\r\n",
	}
	for name, count := range map[string]int{"main": 15, "static": 2} {
		out, err := tree.renderFile(t.Context(), name, nil)
		lines := strings.Split(strings.TrimSuffix(out.Text, "\n"), "\n")
		if err != nil || len(lines) != count {
			t.Fatalf("got %q, %v", lines, err)
		}
		for i, line := range lines {
			if got := out.LineMap().At(i + 1).String(); got != strings.Fields(line)[0] {
				t.Errorf("line %q maps to %s", line, got)
			}
		}
	}
}

func TestFileVarsFollowContext(t *testing.T) {
	tree := files{
		"a/main": "{% from 'b/lib' import d %}{% from 'b/lib' import d as e with context %}{{ d }} {{ e }} {% include 'b/lib' %}",
		"b/lib":  "{% set d = tpldir ~ g %}{{ d }}",
	}
	if out, err := tree.renderFile(t.Context(), "a/main", value.NewDict("g", 1)); err != nil || out.Text != "b1 a1 a1" {
		t.Errorf("got %q, %v", out.Text, err)
	}
}

func TestGoFunctionsAndObjects(t *testing.T) {
	salt := lookups(value.NewDict("pillar", value.NewDict("a", 1)))
	salt.table["x.plain"] = &jinja.Func{Name: "x.plain", Call: func(_ context.Context, args jinja.Args) (value.Value, error) {
		var rest []value.Value
		var keywords *value.Dict
		flag := false
		if err := args.Unpack("*", &rest, "flag?", &flag, "**", &keywords); err != nil {
			return nil, err
		}
		return jinja.Plain(value.Tuple{value.NewList(rest...), flag, keywords})
	}}
	got, err := render(t, "{{ salt.pillar.get('a', nope) }} {{ 'x.plain' in salt }} {{ 'x.y' in salt }} {{ salt['x.plain'](range(2), flag=1, k={'a': 1}.keys()) }}", "salt", salt)
	if want := "1 True False ([[0, 1]], True, {'k': ['a']})"; err != nil || got != want {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
	for source, want := range map[string]string{
		"salt.pillar.get()":             "main:1: pillar.get: missing argument 'key'",
		"salt.pillar.get(1)":            "argument 'key' must be a string, not int",
		"salt.pillar.get(nope)":         "'nope' is undefined",
		"salt.pillar.get('a', key='b')": "multiple values for argument 'key'",
		"salt.pillar.get('a', 1, 2)":    "1 more positional",
		"salt.x.plain([nope])":          "'nope' is undefined",
		"salt['x.y']()":                 "has no attribute 'x.y'",
	} {
		_, err := render(t, "{{ "+source+" }}", "salt", salt)
		must.FailWith(t, err, want)
	}
}

func TestSecretsActAsStringsAndCountTheirReads(t *testing.T) {
	for _, expression := range []string{
		"s", "[s]", "s ~ 1", "s + 'x'", "s * 2", "s[0]", "s[1:]", "s|length", "s|list", "s == '12ab'", "s < 'b'", "'a' in s", "s in ['12ab']",
		"{'12ab': 1}[s]", "{s: 1}", "1 if s else 0", "'%s' % s", "'{:>9}'.format(s)", "s.upper()", "s.split('a')", "'-'.join([s])", "s|int(base=16)",
		"s|json", "s|yaml", "s|yaml_encode", "s|quote", "s|sha256", "s|base64_encode", "s|regex_replace('a', 'b')", "s|indent", "s|e", "s|pprint",
		"s|reverse", "[s, 'A']|sort", "[s, '12ab']|unique", "s is sameas '12ab'", "s|to_bool", "s|load_yaml", "s is string and s|trim",
	} {
		var counter value.ReadCounter
		want, wantErr := render(t, "{{ "+expression+" }}", "s", "12ab")
		got, err := render(t, "{{ "+expression+" }}", "s", counter.Copy(value.NewSecret("12ab")))
		if err != nil || wantErr != nil || got != want || counter.Reads() == 0 {
			t.Errorf("%s: got %q, %v after %d reads, want %q, %v", expression, got, err, counter.Reads(), want, wantErr)
		}
	}
	_, err := render(t, "{{ {}[s] }}", "s", value.NewSecret("12ab"))
	must.FailWith(t, err, "has no attribute '"+value.Masked+"'")
}

func TestRandomAndDateFilters(t *testing.T) {
	noon := time.Date(2023, 11, 4, 12, 5, 6, 0, time.Local).Unix()
	for expression, pattern := range map[string]string{
		"['a', 'b']|random": "[ab]", "[1, 2]|random_shuffle|sort": `\[1, 2\]`, "[1, 2, 3]|random_sample(2)": `\[\d, \d\]`,
		"9|random_str": `[\w+/]{9}`, "5|random_hash('sha1')": "[0-9a-f]{40}", "'AB'|gen_mac": "AB(:[0-9A-F]{2}){3}",
		"lipsum(1, false, 2, 3)": `[A-Z]\w+ \w+\.`, "none|strftime": `\d{4}-\d\d-\d\d`,
		"noon|strftime('%a %F %T %-d %j %U %V %u %%')": "Sat 2023-11-04 12:05:06 4 308 44 44 6 %",
	} {
		if got, err := render(t, "{{ "+expression+" }}", "noon", int(noon)); err != nil || !regexp.MustCompile("^"+pattern+"$").MatchString(got) {
			t.Errorf("%s: got %q, %v", expression, got, err)
		}
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stop := &jinja.Func{Name: "stop", Call: func(context.Context, jinja.Args) (value.Value, error) {
		cancel()
		return nil, nil
	}}
	tree := files{"main": "{% do stop() %}{% for i in range(100000) %}{% for j in range(100000) %}{% endfor %}{% endfor %}"}
	if _, err := tree.renderFile(ctx, "main", value.NewDict("stop", stop)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

const states = `{% macro owner(user='root') %}- user: {{ user }}{% endmacro %}
{%- for name, site in sites.items() %}
/etc/sites/{{ name }}.conf:
  file.managed:
    {{ owner(site.get('user', 'www')) }}
    - mode: {{ site.mode|default('0644') }}
    {%- if site.port > 1000 and not loop.last %}
    - context: {{ site|json }}
    {%- endif %}
    - contents: {{ name|upper ~ ':' ~ site.port }}
{%- endfor %}
`

func sites(count int) *value.Dict {
	all := value.NewDict()
	for i := range count {
		all.Set(fmt.Sprint("site", i), value.NewDict("port", 900+i))
	}
	return value.NewDict("sites", all)
}

func parse(t testing.TB, source string) jinja.File {
	template, err := jinja.Parse("main", source)
	if err != nil {
		t.Fatal(err)
	}
	return jinja.File{Template: template}
}

func TestOneTemplateRendersConcurrently(t *testing.T) {
	file := parse(t, "{% set seen = [] %}{% do seen.append(1) %}{{ seen }}"+states)
	var group sync.WaitGroup
	for count := range 8 {
		group.Go(func() {
			out, err := jinja.Env{Globals: sites(count)}.Render(t.Context(), file)
			if err != nil || !strings.HasPrefix(out.Text, "[1]\n") || strings.Count(out.Text, "file.managed") != count {
				t.Errorf("got %q, %v", out.Text, err)
			}
		})
	}
	group.Wait()
}

func TestRenderingPlainTextAllocatesAlmostNothing(t *testing.T) {
	file, ctx := parse(t, strings.Repeat("a: {b: c}\n", 1000)), t.Context()
	if allocations := testing.AllocsPerRun(10, func() { _, _ = jinja.Env{}.Render(ctx, file) }); allocations > 1 {
		t.Errorf("got %v allocations", allocations)
	}
}

func BenchmarkRender200States(b *testing.B) {
	file, env := parse(b, states), jinja.Env{Globals: sites(200)}
	for b.Loop() {
		if _, err := env.Render(b.Context(), file); err != nil {
			b.Fatal(err)
		}
	}
}
