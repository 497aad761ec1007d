package top_test

import (
	"fmt"
	"strings"
	"testing"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/test/treetest"
)

func open(archive string) *tree.Tree {
	t := &tree.Tree{States: treetest.Files(archive)}
	if file, err := t.States.File(tree.TopYAMLName); err == nil {
		t.TopYAML = &file
	}
	return t
}

func selectFor(t *testing.T, archive string) (string, error) {
	grains := treetest.Dict(t, "{id: web1, roles: [node], cloud: gce, role: web, os: Red Hat}")
	names, err := top.Select(t.Context(), open(archive), grains, treetest.Dict(t, "{tier: gold}"), render.NewCache())
	return strings.Join(names, " "), err
}

const ours, salts, groups = "-- top.sls.yaml --\n", "-- top.sls --\n", "-- nodegroups.yaml --\n"

func TestSelect(t *testing.T) {
	for archive, want := range map[string]string{
		ours + "base: {'*': [b, a], 'role:node': [c, a], 'role:master': [d], 'I@tier:gold': e}":                                 "b a c e",
		ours + "nodegroups: {web: [web1, web2]}\nbase: {'N@web': [a], web: [match: nodegroup, b]}":                              "a b",
		salts + "base: {'N@g': [a]}\n-- nodegroups.yaml --\nnodegroups: {g: 'G@cloud:gce and web*'}":                            "a",
		salts + "base:\n  '*':\n    - {{ grains.cloud }}.{{ salt['pillar.get']('tier') }}\n  'web*':\n":                         "gce.gold",
		salts + "base: {'role:web': [match: grain, a], 'os:Red Hat': [match: grain, b], 'w.b': [match: pcre, c]}":               "a b c",
		salts + "base: {'tier:g*': [match: pillar, a], 'tier:g*d': [match: pillar_exact, b], 'x,web1': [match: list, base: c]}": "a c",
		ours + "nodegroups: {g: 'N@h'}\n" + salts + "base: {'N@g': [a], 'N@h': [b]}\n" + groups + "nodegroups: {h: web1}":       "a b",
		ours + "nodegroups: {g: web1}\nbase:\n" + salts + "base: {'N@h': [a]}\n" + groups + "nodegroups: {h: 'N@g', g: web1}":   "a",
		ours + "base: {'*': [a]}\n" + groups + "some: data":                                                                     "a",
		ours + "rollout: []": "",
		salts:                "",
	} {
		if got, err := selectFor(t, archive); got != want || err != nil {
			t.Errorf("%s gave %q, %v; want %q", archive, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for archive, want := range map[string][]string{
		"":                                                       {"no top file"},
		salts + "base: {}\ndev: {'*': [a]}":                      {`top.sls:2: the environment "dev"`},
		salts + "base: {'*': [dev: a]}":                          {`"dev" is not supported`},
		salts + "{#\n#}\nbase:\n  a b: [c]":                      {`top.sls:4: target "a b"`},
		salts + "base: {a: [match: grian]}":                      {`did you mean "grain"`},
		salts + "base: {'*': [no]}":                              {"read as bool"},
		salts + "{{ salt['cmd.run']('id') }}":                    {"top.sls:1:", "cmd.run is not available in top and pillar files"},
		ours + "{% if x %}\nbase: {}":                            {"only top.sls may hold Jinja"},
		ours + "base: {'*': [a]}\n" + salts + "base: {'*': [b]}": {"top.sls.yaml:1: the tree has two top files"},
		ours + "nodegroups: {g: a}\n" + salts + groups + "nodegroups: {g: b, h: 'N@i'}": {`top.sls.yaml:1: the nodegroup "g" is also in`, `nodegroups.yaml:1:`},
		ours + "nodegroups: {a: 'N@b'}": {`no nodegroup "b"`},
		ours + "rolout: []\nmatrix:\n  roles: {a: {mrak: M}}\n  providers: [gce]\nrollout:\n- {target: '*', batch: 0}\n- {batch: 120%}": {
			`:1: this file has no key "rolout"`, `did you mean "rollout"`, `:3: a role has no key "mrak"`, ":4: providers must be a mapping",
			":6: batch must", ":7: batch must", ":7: target",
		},
	} {
		_, err := selectFor(t, archive)
		treetest.WantError(t, err, want...)
	}
}

func TestSettingsAndPositions(t *testing.T) {
	found := open(ours + `matrix:
  roles: {master: {mark: M}, node: }
  providers: {gce: {title: GCE, grains: {zone: a}}}
rollout:
  - {target: 'role:master', batch: 1}
  - {target: '*', batch: 20%}
base:
  '*':
    - a
`)
	s, err := top.ReadSettings(found, nil)
	if err != nil {
		t.Fatal(err)
	}
	entries, _ := top.Matching(t.Context(), found, render.Node{}, nil)
	got := fmt.Sprintln(s.Matrix.Roles, s.Matrix.Providers[0].Grains.Get("zone"), s.Rollout, entries[0].Pos, entries[0].Names)
	want := "[{master M <nil> 0} {node node <nil> 1}] a [{role:master 1 0 false top.sls.yaml:5} {* 0 20 false top.sls.yaml:6}] top.sls.yaml:8 [{a top.sls.yaml:9}]\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestBranchesWithOneTextKeepTheirLines(t *testing.T) {
	found := open(salts + "base:\n{% if grains.cloud == 'gce' %}\n  '*': [a]\n{% else %}\n  '*': [a]\n{% endif %}\n")
	cache := render.NewCache()
	for cloud, want := range map[string]int{"gce": 3, "aws": 5} {
		entries, err := top.Matching(t.Context(), found, render.Node{Grains: treetest.Dict(t, "cloud: "+cloud)}, cache)
		if err != nil || entries[0].Pos.Line != want {
			t.Errorf("%s gets %v, %v; want the entry of line %d", cloud, entries, err, want)
		}
	}
}
