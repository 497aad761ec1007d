package jinja_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
	"kmaster/test/must"
)

// doubling applies an expression of ns.v to ns.v a hundred times, and then prints the result through a filter.
func doubling(start, step, filter string) string {
	return "{% set ns = namespace(v=" + start + ") %}{% for i in range(100) %}{% set ns.v = " + step + " %}{% endfor %}{{ ns.v" + filter + " }}"
}

func TestLimitsAreNamed(t *testing.T) {
	const (
		cycle   = "{% set l = [] %}{% do l.append(l) %}{% set m = [] %}{% do m.append(m) %}"
		big     = "{% set s = 'a' * 1000000 %}"
		text    = "size limit of 64 MiB"
		items   = "size limit of 4194304 items"
		depth   = "depth limit of 200"
		nesting = "nesting limit of 200"
		integer = "limit of 64 bits"
	)
	for _, c := range [][2]string{
		{"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", depth},
		{"{% include 'main' %}", depth},
		{"{% import 'main' as m %}", depth},
		{"{% extends 'main' %}", depth},
		{"{% block a %}{{ self.a() }}{% endblock %}", depth},
		{"{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", depth},
		{"{% set ns = namespace(l={'last': 0}) %}{% for x in range(999) if not ns.l.last %}{% set ns.l = loop %}{% endfor %}", depth},
		{"{{ " + strings.Repeat("(", 100000), nesting},
		{"{{ " + strings.Repeat("not ", 100000), nesting},
		{"{{ " + strings.Repeat("-", 100000), nesting},
		{strings.Repeat("{% if 1 %}", 1000), nesting},
		{"{{ 1" + strings.Repeat(" + 1", 20000) + " }}", "nesting limit of 10000"},
		{"{{ range(10 ** 12)|length }}", "limit of 100000 items"},
		{"{{ range(-9223372036854775807, 9223372036854775807) }}", "limit of 100000 items"},
		{"{{ 'a' * 10 ** 18 }}", text},
		{"{{ 'a'|center(10 ** 18) }}", text},
		{"{{ 'a'.zfill(10 ** 18) }}", text},
		{"{{ 'a\tb'.expandtabs(10 ** 18) }}", text},
		{"{{ 'a\nb'|indent(10 ** 18) }}", text},
		{"{{ '%99999999999999999999d' % 1 }}", text},
		{"{{ '%.*f' % (10 ** 18, 1) }}", text},
		{"{{ '{:99999999999}'.format(1) }}", text},
		{"{{ [1]|json(indent=10 ** 18) }}", text},
		{"{{ (10 ** 18)|random_str }}", text},
		{big + "{{ s.replace('a', s) }}", text},
		{big + "{{ range(999)|join(s) }}", text},
		{big + "{{ s|regex_replace('a', s) }}", text},
		{big + "{% for i in range(999) %}{{ s }}{% endfor %}", text},
		{big + "{% for i in range(9999) %}{% do s|string %}{% endfor %}", "limit of 1024 MiB"},
		{doubling("'a'", "ns.v ~ ns.v", ""), text},
		{doubling("'a'", "ns.v + ns.v", ""), text},
		{doubling("[1]", "ns.v + ns.v", ""), items},
		{doubling("[1]", "[ns.v, ns.v]", "|tojson(99)"), text},
		{doubling("2", "ns.v * 2", ""), integer},
		{"{{ [1] * 10 ** 18 }}", items},
		{"{{ [1]|batch(10 ** 18, 0)|list }}", items},
		{"{{ [1]|slice(10 ** 18)|list }}", items},
		{"{{ range(20)|permutations|first }}", items},
		{"{{ '::/0'|network_hosts }}", items},
		{"{{ 9 ** 9 ** 9 }}", integer},
		{"{{ 9223372036854775807 + 1 }}", integer},
		{"{{ -9223372036854775807 - 2 }}", integer},
		{"{{ (-9223372036854775807 - 1) // -1 }}", integer},
		{"{{ (-9223372036854775807 - 1)|abs }}", integer},
		{"{{ 9223372036854775808 }}", integer},
		{"{{ '9223372036854775808'|int }}", integer},
		{"{{ 1e19|int }}", integer},
		{cycle + "{{ l }}", nesting},
		{cycle + "{{ l == m }}", nesting},
		{cycle + "{{ l < m }}", nesting},
		{cycle + "{{ l|json }}", nesting},
		{cycle + "{{ l|flatten }}", nesting},
		{cycle + "{{ l|pprint }}", nesting},
		{"{% set ns = namespace() %}{% set ns.a = ns %}{{ ns }}", nesting},
		{"{% set d = {} %}{% do d.update(a=d.values()) %}{{ d }}", nesting},
		{"{{ ('[' * 999 ~ ']' * 999)|load_json }}", nesting},
		{"{% for i in range(100000) %}{% for j in range(99) %}{% include 'gone' ignore missing %}{% endfor %}{% endfor %}", "limit of 50000000 steps"},
	} {
		t.Run(c[0][max(0, len(c[0])-50):], func(t *testing.T) {
			_, err := render(t, c[0])
			must.FailWith(t, err, c[1])
		})
	}
}

func TestARenderHasAMinuteApartFromItsCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pass := func(d time.Duration) {
			time.Sleep(d)
			synctest.Wait()
		}
		tree := files{"slow": "x"}
		env := jinja.Env{
			Load: func(_ string, from jinja.File) (jinja.File, error) {
				pass(31 * time.Second)
				return tree.load("slow", from)
			},
			Globals: value.NewDict("wait", &jinja.Func{Name: "wait", Call: func(context.Context, jinja.Args) (value.Value, error) {
				pass(time.Hour)
				return "", nil
			}}),
		}
		run := func(source string) error {
			main, err := files{"main": source}.load("main", jinja.File{})
			if err == nil {
				_, err = env.Render(t.Context(), main)
			}
			return err
		}
		if err := run("{{ wait() }}{% include 'a' %}{{ wait() }}{{ 1 }}"); err != nil {
			t.Error(err)
		}
		must.FailWith(t, run("{% include 'a' %}{{ wait() }}{% include 'b' %}{{ 1 }}"), "time limit of 1m0s")
	})
}
