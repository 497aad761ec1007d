package budget_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/test/treetest"
)

type files = map[string]string

// evaluate does a master's work for one node, in 16 MiB. Files under states/ are the states, and the rest the pillar.
func evaluate(ctx context.Context, given files) error {
	private, states := files{"top.sls": "base: {'*': ['p*']}"}, files{"top.sls": "base: {}"}
	for name, text := range given {
		if name, ok := strings.CutPrefix(name, "states/"); ok {
			states[name] = text
		} else {
			private[name] = text
		}
	}
	found := &tree.Tree{States: treetest.FromMap(states), Pillar: treetest.FromMap(private)}
	grains, cache := value.NewDict("id", "n1", "long", strings.Repeat("a", 17)+"!"), render.NewCache()
	pool := budget.NewPool(budget.Limits{Subject: "the pillar", Slots: 1, Memory: 16 * mebibyte, Total: 1 << 30, Time: time.Minute})
	return pool.Run(ctx, "job", func(ctx context.Context) error {
		data, err := pillar.Compile(ctx, found, grains, nil, cache)
		if err == nil {
			_, err = top.Select(ctx, found, grains, data, cache)
		}
		return err
	})
}

// repeated runs a statement many times on line 2, with a list l, a mapping d and a long text s.
func repeated(times int, statement string) files {
	return files{"p.sls": fmt.Sprintf("{%% set l, d, s, ns = [], {}, 'a' * 100000, namespace(v='') %%}\n"+
		"{%% for i in range(%d) %%}%s{%% endfor %%}\na: 1", times, statement)}
}

func many(count int, text string) files {
	all := files{}
	for i := range count {
		all[fmt.Sprintf("p%d.sls", i)] = strings.ReplaceAll(text, "KEY", fmt.Sprint("k", i))
	}
	return all
}

// Each of these takes some tens of megabytes if nothing stops it.
func TestWhateverTakesMemoryMeetsTheLimit(t *testing.T) {
	const doubled = "{% set ns = namespace(v=1) %}{% for i in range(18) %}{% set ns.v = {'a': ns.v, 'b': ns.v} %}{% endfor %}\n"
	for name, c := range map[string]struct {
		files files
		place string
	}{
		"rendered text":      {repeated(400, "#{{ s }}"), "p.sls:2"},
		"lines":              {repeated(20, `{{ '\n' * 100000 }}`), "p.sls"},
		"YAML of loops":      {files{"p.sls": "a:\n{% for i in range(500) %}{% for j in range(500) %}- 1\n{% endfor %}{% endfor %}"}, "p.sls:2"},
		"YAML in brackets":   {files{"p.sls": "a: 1\nb: [[" + strings.Repeat("1,", 200000) + "]]"}, "p.sls:2"},
		"JSON":               {files{"p.sls": "#!json\n{\"a\": [" + strings.Repeat("{},", 300000) + "1]}"}, "p.sls"},
		"a template's tags":  {files{"p.sls": "\n" + strings.Repeat("{{ 1 }}", 200000)}, "p.sls:2"},
		"aliases":            {files{"p.sls": "a: &a [" + strings.Repeat("{},", 1000) + "]\nb: [" + strings.Repeat("*a,", 500) + "]"}, "p.sls"},
		"texts":              {repeated(400, "{% do l.append(s ~ i) %}"), "p.sls:2"},
		"pieces of texts":    {repeated(400, "{% do l.append((s ~ i)[:1]) %}"), "p.sls:2"},
		"doubling":           {repeated(25, "{% set ns.v = ns.v + ns.v + 'a' %}"), "p.sls:2"},
		"repetition":         {repeated(1, "{% set x = [1] * 2000000 %}"), "p.sls:2"},
		"ranges":             {repeated(400, "{% do l.append(range(5000)|list) %}"), "p.sls:2"},
		"small mappings":     {repeated(500, "{% for j in range(500) %}{% do l.append({'a': j}) %}{% endfor %}"), "p.sls:2"},
		"keys":               {repeated(600, "{% for j in range(600) %}{% do d.setdefault(i * 600 + j) %}{% endfor %}"), "p.sls:2"},
		"join":               {repeated(40, "{% do l.append(range(10)|join(s)) %}"), "p.sls:2"},
		"parts of a result":  {repeated(200, "{% do l.extend(range(1000)|list|to_entries) %}"), "p.sls:2"},
		"captured text":      {repeated(400, "{% set x %}{{ s }}{% endset %}{% do l.append(x) %}"), "p.sls:2"},
		"macros":             {repeated(100000, "{% with a = 1 %}{% macro m() %}{% endmacro %}{% do l.append(m) %}{% endwith %}"), "p.sls:2"},
		"load_yaml":          {repeated(400, "{% do l.append(('[' ~ '{},' * 1000 ~ ']')|load_yaml) %}"), "p.sls:2"},
		"load_json":          {repeated(400, "{% do l.append(('[' ~ '{},' * 1000 ~ '1]')|load_json) %}"), "p.sls:2"},
		"a pattern":          {repeated(1, "{% do 'a'|regex_search(s) %}"), "p.sls:2"},
		"merged defaults":    {repeated(1, "{% set d = {}.fromkeys(range(700)) %}{% do salt['defaults.update'](d, d.copy()) %}"), "p.sls:2"},
		"a copy":             {files{"p.sls": doubled + "{% do salt['defaults.deepcopy'](ns.v) %}"}, "p.sls:2"},
		"a dump":             {files{"p.sls": doubled + "{% do ns.v|pprint %}"}, "p.sls:2"},
		"recursion":          {files{"p.sls": "\n{% macro m() %}{% for i in range(10000) %}{{ m() }}{% endfor %}{% endmacro %}{{ m() }}"}, "p.sls:2"},
		"many files":         {many(100, "KEY: {{ 'a' * 300000 }}"), ".sls"},
		"includes":           {files{"p.sls": "include:\n{% for i in range(400) %}- q: {key: k{{ i }}}\n{% endfor %}", "q.sls": "a: [" + strings.Repeat("{},", 1000) + "]"}, "p.sls:2"},
		"the pillar's top":   {files{"top.sls": "base:\n{% for i in range(5000) %}  'E@(a|b)+{{ i }}': []\n{% endfor %}"}, "top.sls"},
		"the states' top":    {files{"p.sls": "", "states/top.sls": "base:\n  '*':\n{% for i in range(500) %}{% for j in range(500) %}  - a\n{% endfor %}{% endfor %}"}, "top.sls:3"},
		"nodegroups":         {files{"states/nodegroups.yaml": "nodegroups:\n  a: [" + strings.Repeat("n,", 200000) + "]"}, "nodegroups.yaml:2"},
		"a match's patterns": {repeated(1, "{% do salt['match.pcre'](s) %}"), "p.sls:2"},
	} {
		t.Run(name, func(t *testing.T) {
			treetest.WantError(t, evaluate(t.Context(), c.files), c.place, "the pillar is past the memory limit of 16 MiB")
		})
	}
}

func TestOnlyWhatIsStillInUseCounts(t *testing.T) {
	for name, given := range map[string]files{
		"a text built piece by piece": repeated(1000, "{% set ns.v = ns.v ~ 'a' * 200 %}"),
		"a list built item by item":   repeated(3000, "{% set ns.v = ns.v|list + [i] %}"),
		"small values":                repeated(500, "{% for j in range(1000) %}{% set x = {'a': j} %}{% endfor %}"),
		"one text, kept many times":   repeated(1000, "{% do l.append(s|string) %}"),
		"documents that are dropped":  repeated(300, "{% set x = ('[' ~ '{},' * 1000 ~ ']')|load_yaml %}"),
		"a scalar full of marks":      {"p.sls": "a: |\n" + strings.Repeat("  [1, 2], {3: 4}\n", 30000)},
		"a document in JSON's syntax": {"p.sls": "# a comment\n{a: [" + strings.Repeat("1, ", 20000) + "]}"},
	} {
		if err := evaluate(t.Context(), given); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestACancelEndsEachKindOfLongWork(t *testing.T) {
	const slowGlob = "'*' ~ s ~ 'b', s * 2"
	for name, given := range map[string]files{
		"steps":          repeated(100000, "{% for j in range(100) %}{% do s.count('b') %}{% endfor %}"),
		"searches":       repeated(100000, "{% do grains.long|regex_search('^(a+)+$') %}"),
		"a substitution": repeated(1, "{% do (grains.long * 20000)|regex_replace('(a+)+$|!', '') %}"),
		"a glob":         repeated(1, "{% do salt['match.glob']("+slowGlob+") %}"),
		"targets":        {"top.sls": "base:\n{% for i in range(500) %}  'P@long:(a+)+b{{ i }}': []\n{% endfor %}"},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		var err error
		if took := timed(func() { err = evaluate(ctx, given) }); took > 5*time.Second || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: ended after %v with %v", name, took, err)
		}
		cancel()
	}
}

func TestErrorsStaySmall(t *testing.T) {
	err := evaluate(t.Context(), many(200, "{{ raise('a' * 500000) }}"))
	treetest.WantError(t, err, "too long to show")
	if len(err.Error()) > 2*mebibyte {
		t.Errorf("the error has %d bytes", len(err.Error()))
	}
}
