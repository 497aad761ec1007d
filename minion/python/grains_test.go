//go:build python

package python_test

import (
	"os"
	"path/filepath"
	"testing"

	"kmaster/internal/salt/value"
	"kmaster/minion/system/grains"
	"kmaster/test/must"
)

func TestCustomGrains(t *testing.T) {
	node := newNode(t, `$DIR/a: {file.managed: [contents: "{{ grains.id, grains.get('rack'), grains.get('row'), grains.get('roles'), grains.get('seen') }}"]}`,
		"_grains/site.py", `
def a(): return {'rack': 4, 'row': 1, 'id': 'other', 'roles': ['master']}
def b(grains): return {'seen': [grains['rack'], len(__pillar__)]}
def c(): raise ValueError('no')
def _d(): return {'rack': 5}`)
	node.Job.GrainsFile = filepath.Join(t.TempDir(), "grains")
	if err := os.WriteFile(node.Job.GrainsFile, []byte("row: 9"), 0o600); err != nil {
		t.Fatal(err)
	}
	node.Job.Grains.Set("row", 9)
	kept := func() string {
		return value.Str(must.Get(grains.Files{DataDir: node.Job.DataDir}.Load("node1")).Get("rack"))
	}
	node.DryRun()
	expect(t, kept(), "None")
	says(t, node.Converges(), "custom grain id", "custom grain roles", "states/_grains/site.py:4: ValueError: no")
	node.ExpectFiles(map[string]string{"a": "0644 ('node1', 4, 9, None, [4, 0])\n"})
	expect(t, kept(), "4")

	node.Put("_grains/site.py", "")
	node.Apply()
	node.ExpectFiles(map[string]string{"a": "0644 ('node1', None, 9, None, None)\n"})
	expect(t, kept(), "None")
}

func TestReloadGrainsAsksPythonAgain(t *testing.T) {
	node := newNode(t, `
$DIR/a: {file.managed: [reload_grains: true]}
$DIR/b: {file.managed: [source: salt://b, template: jinja]}`,
		"b", "{{ grains.has_a }}", "_grains/site.py", "import os\ndef f(): return {'has_a': os.path.exists('$DIR/a')}")
	node.Apply()
	expect(t, node.Files()["b"], "0644 True")
}
