package hosts_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestFunctions(t *testing.T) {
	n := statetest.New(t, `
a: {module.run: [hosts.add_host: [10.0.0.1, c]]}
b: {module.run: [hosts.rm_host: [10.0.0.1, a]]}
c: {module.run: [hosts.set_host: [10.0.0.2, x y]]}`)
	n.Job.Pillar.Set("hosts.file", n.Dir+"/hosts")
	n.Seed(map[string]string{"hosts": "0644 10.0.0.1 a b # d\n10.0.0.2 d\n"})
	n.Apply("changed a", "changed b", "changed c")
	n.ExpectFiles(map[string]string{"hosts": "0644 10.0.0.1 b c # d\n10.0.0.2 x y\n"})
	n.Answers(map[string]string{
		"hosts.get_ip('y')": "10.0.0.2", "hosts.get_ip('d')": "", "hosts.get_alias('10.0.0.1')": "['b', 'c']",
		"hosts.has_pair('10.0.0.1', ['c', 'b'])": "True", "hosts.has_pair('10.0.0.1', 'd')": "False",
	})
}
