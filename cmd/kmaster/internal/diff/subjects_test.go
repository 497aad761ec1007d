package diff_test

import (
	"testing"

	"kmaster/cmd/kmaster/internal/diff/difftest"
	"kmaster/internal/ui/cli"
)

func TestBadInventories(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 2, "nodes": {}}`:                         "version 2",
		`[{"id": "a"}]`:                                       "nodes export",
		"{\n\"version\": 1,\n]":                               "fleet.json:3",
		`{"version": 1, "nodes": [{"id": "a", "role": []}]}`:  `unknown field "role"`,
		`{"version": 1, "nodes": [{"id": "a"}`:                "ends too soon",
		`{"version": 1, "nodes": [{"id": "a"}]} {}`:           "more text follows",
		`{"version": 1, "nodes": []}`:                         "no nodes",
		`{"version": 1, "nodes": [{"id": "a"}, {"id": "a"}]}`: "an id of its own",
		`{"version": 1, "nodes": [{"id": "a", "grains": 1}]}`: "node a: grains must be an object",
	} {
		dir := difftest.Write(t, t.TempDir(), "-- fleet.json --\n\ufeff"+text)
		difftest.Trees(t, difftest.Chain, difftest.Edit, "--inventory", dir+"/fleet.json").Expect(cli.Failed, want)
	}
}

func TestProfilesFollowEachSidesMatrix(t *testing.T) {
	edits := "-- top.sls.yaml --\nmatrix: {roles: {node: {grains: {num_cpus: 9}}, edge: }, providers: {gce: }}\nbase: {'*': [main]}\n"
	got := difftest.Trees(t, difftest.MainSLS+"a: {cmd.run: [name: n{{ grains.num_cpus }}]}\nb: {cmd.run: [name: {{ grains.ipv4[1] }}]}\n", edits, "-o", "json").Expect(cli.OK, "edge/gce is new").Outline()
	if want := "modified a [node/gce] []\nadded a [edge/gce] []\nadded b [edge/gce] []\nremoved a [master/gce] []\nremoved b [master/gce] []"; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
