package engine_test

import (
	"strings"
	"testing"

	"kmaster/internal/salt/value"
	"kmaster/test/statetest"
)

func TestAnEncodedSecretIsNotShownByOtherStatesOrByCheckCmd(t *testing.T) {
	node := statetest.New(t, `
before: {file.append: [name: $DIR/conf, text: first]}
conf: {file.managed: [name: $DIR/conf, source: 'salt://conf', template: jinja]}
after: {file.append: [name: $DIR/link, text: last]}
copy: {file.managed: [name: $DIR/copy, source: $DIR/conf]}
checked: {file.managed: [name: $DIR/checked, source: 'salt://conf', template: jinja, check_cmd: '! cat']}
plain: {file.managed: [name: $DIR/plain, contents: visible]}`)
	node.Job.Pillar.Set("key", value.NewSecret("hunter2"))
	node.Put("conf", "{{ pillar.key | upper }}\n")
	node.Seed(map[string]string{"conf": "0644 HUNTER1\n", "link": "-> conf"})
	statuses := []string{"changed before", "changed conf", "changed after", "changed copy", "failed checked", "changed plain"}
	for _, said := range []string{statetest.Describe(node.DryRun()), statetest.Describe(node.Apply(statuses...))} {
		if strings.Contains(said, "HUNTER") || !strings.Contains(said, "+visible") {
			t.Error(said)
		}
	}
}
