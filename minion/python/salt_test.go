//go:build python && salt

package python_test

import (
	"os"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
)

// TEST_SALT_PYTHON is an interpreter that has Salt.
func TestSaltsModulesFillTheGaps(t *testing.T) {
	node := newNode(t, `
xml: {xml.value_present: [name: $DIR/a.xml, xpath: .//b, value: '{{ salt["a.f"]() }}{{ salt["textfsm.none"] is defined }}']}
nested: {a.g: [name: $DIR/a.xml]}
ours: test.nop`,
		"_modules/a.py", "import salt.client\ndef f(): return __salt__['cp.hash_file']('salt://data')['hsum'][:4] + __salt__['jinja.import_json']('data')['k']",
		"_states/a.py", "def g(name): return __states__['xml.value_present'](name, './/c', 'new')",
		"data", `{"k": "v"}`)
	if node.Job.Python = os.Getenv("TEST_SALT_PYTHON"); node.Job.Python == "" {
		t.Fatal("TEST_SALT_PYTHON is not set")
	}
	node.Job.Grains.Update(value.NewDict("os", "Debian", "os_family", "Debian", "kernel", "Linux"))
	node.Seed(map[string]string{"a.xml": "0644 <a><b>old</b><c>old</c></a>"})
	node.DryRun("changed xml", "changed nested", "ok ours")
	states := node.Apply("changed xml", "changed nested", "ok ours").States
	expect(t, states[0].RanBy+" "+states[1].RanBy+" "+states[2].RanBy, report.BySalt+" "+report.ByTree+" ")
	node.ExpectFiles(map[string]string{"a.xml": "0644 <a><b>4be2vFalse</b><c>new</c></a>"})
	node.Apply("ok xml", "ok nested", "ok ours")

	node.Put("main.sls", "a: zfs.filesystem_present\nb: schedule.present")
	says(t, node.Apply("failed a", "failed b"), "Salt's module zfs does not load on this node", "schedule.present is not supported")
}
