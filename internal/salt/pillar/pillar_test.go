package pillar_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/test/treetest"
)

const onlyA = "-- top.sls --\nbase: {'*': [a]}\n-- a.sls --\n"

func open(archive string) *tree.Tree {
	t := &tree.Tree{States: tree.FromList(nil), Pillar: treetest.Files(archive)}
	if files, _ := t.Pillar.Under("one"); len(files) > 0 {
		t.PillarData = &files[0]
	}
	return t
}

func compile(t *testing.T, archive string, set ...string) (*value.Dict, error) {
	return pillar.Compile(t.Context(), open(archive), value.NewDict("id", "web1", "roles", value.NewList("node")), set, nil)
}

func TestCompile(t *testing.T) {
	for archive, want := range map[string]string{
		"": "{}",
		"-- top.sls --\nbase: {'role:master': [a], 'role:node': [b]}\n-- a.sls --\na: 1\n-- b.sls --\nb: 1":       "{'b': 1}",
		"-- top.sls --\nbase: {'*': [order: 2, a], 'w*': [order: 1, b]}\n-- a.sls --\nk: a\n-- b.sls --\nk: b":    "{'k': 'a'}",
		"-- top.sls --\nbase: {'*': [ignore_missing: true, gone, 'd.*']}\n-- d/x.sls --\nx: {{ sls }}":            "{'x': 'd.x'}",
		onlyA + "include: [d]\na: 1\n-- d/init.sls --\ninclude: [.e, a]\n-- d/e.sls --\ne: 1\n-- e.sls --\nno: 1": "{'e': 1, 'a': 1}",
		onlyA + "include: [b]\nx: {k: 2}\n-- b.sls --\nx: &x {k: 1}\ny: *x":                                       "{'x': {'k': 2}, 'y': {'k': 1}}",
		"-- one/p.json --\n{\"z\": 1e3, \"a\": \"{{ x }}\\ud83d\\ude00\"}":                                        "{'z': 1000.0, 'a': '{{ x }}😀'}",
		"-- one/p.yaml --\nz: 0644\ninclude: [a]":                                                                 "{'z': 644, 'include': ['a']}",
	} {
		if got, err := compile(t, archive); err != nil || value.Repr(got) != want {
			t.Errorf("%s\ngave %s, %v; want %s", archive, value.Repr(got), err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	wide := "-- b.sls --\na: &a [" + strings.Repeat("1,", 1000) + "]\nb: [" + strings.Repeat("*a,", 500) + "]"
	for archive, want := range map[string][]string{
		onlyA + "include: [" + strings.Repeat("b,", 1000) + "]\n" + wide: {"limit of 2000000 merged values"},
		"-- a.sls --\na: 1":                                                                    {"no top.sls"},
		"-- top.sls --\nbase: {'I@a:b': [a]}":                                                  {"cannot match on the pillar"},
		onlyA + "include: [b, c]\n-- c.sls --\n- 1":                                            {`a.sls:1: in the pillar, there is no SLS "b"`, "c.sls:1: a pillar file must be a mapping"},
		onlyA + "include: [b: {defaults: {p: !secret x}}]":                                     {"cannot hold a secret"},
		onlyA + "{% import_yaml 'b' as b %}\n-- b --\np: !secret x":                            {"b:1: !secret can only"},
		onlyA + "include: [b: {key: '" + strings.Repeat("k:", 300) + "k'}]\n-- b.sls --\nb: 1": {"nesting limit"},
	} {
		_, err := compile(t, archive)
		treetest.WantError(t, err, want...)
	}
}

func TestTemplatesReachNothingOutside(t *testing.T) {
	for _, function := range []string{"cmd.run", "file.read", "http.query", "environ.get", "mine.get"} {
		_, err := compile(t, onlyA+"a: {{ salt['"+function+"']('x') }}")
		treetest.WantError(t, err, "a.sls:1:", function+" is not available")
	}
	for _, function := range []string{"cp.get_file_str", "slsutil.renderer"} {
		_, err := compile(t, onlyA+"a: {{ salt['"+function+"']('/x') }}")
		treetest.WantError(t, err, "not a salt:// path")
	}
}

func TestSet(t *testing.T) {
	const archive = onlyA + "a: {keep: 1, 80: x}\nlist: [1]\npassword: !secret old"
	for set, want := range map[string]string{
		"a:b=1.10": "'b': '1.10'", "a:b=0644": "'b': '0644'", "a:b=22:22": "'b': '22:22'", "a:b=8": "'b': 8", "a:b=false": "'b': False",
		"a:b=": "'b': ''", " a : b = x=y #z ": "'b': 'x=y #z'", "a:b=[1, c]": "'b': [1, 'c']", "a:b='8'": "'b': '8'",
		"a={b: 2}": "{'keep': 1, 80: 'x', 'b': 2}", "a:80=y": "{'keep': 1, 80: 'y'}", "n:m=1": "'n': {'m': 1}",
	} {
		if got, err := compile(t, archive, set); err != nil || !strings.Contains(value.Repr(got), want) {
			t.Errorf("--set %s gave %s, %v; want %s", set, value.Repr(got), err, want)
		}
	}
	got, _ := compile(t, archive, "password=new", "token=!secret t")
	if secrets := fmt.Sprint(value.SecretTexts(got)); secrets != "[new t]" {
		t.Errorf("the secrets are %s", secrets)
	}
	for set, want := range map[string]string{"hunter2": "a:b=value", "a::b=hunter2": "a:b=value", "list:0=hunter2": "list is a list", "a=[hunter2": "--set a: invalid YAML"} {
		_, err := compile(t, archive, set)
		treetest.WantError(t, err, want)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%v quotes the value", err)
		}
	}
}

const fleet = onlyA + `{% import_yaml 'shared.yaml' as shared %}{% do shared.ids.append(grains.id) %}
include: [b]
nested: {ids: {{ shared.ids }}}
-- shared.yaml --
ids: []
-- b.sls --
nested: {list: []}
`

func TestConcurrentCompilesShareNothing(t *testing.T) {
	found, cache := open(fleet), render.NewCache()
	var wg sync.WaitGroup
	for i := range 50 {
		wg.Go(func() {
			got, err := pillar.Compile(t.Context(), found, value.NewDict("id", fmt.Sprint("n", i)), nil, cache)
			if want := fmt.Sprintf("{'nested': {'list': [], 'ids': ['n%d']}}", i); err != nil || value.Repr(got) != want {
				t.Errorf("got %s, %v; want %s", value.Repr(got), err, want)
				return
			}
			list := got.Get("nested").(*value.Dict).Get("list").(*value.List)
			list.Items = append(list.Items, i)
		})
	}
	wg.Wait()
}

func BenchmarkCompile(b *testing.B) {
	found, cache := open(fleet), render.NewCache()
	for i := 0; b.Loop(); i++ {
		if _, err := pillar.Compile(b.Context(), found, value.NewDict("id", fmt.Sprint("n", i)), nil, cache); err != nil {
			b.Fatal(err)
		}
	}
}
