package engine_test

import (
	"strings"
	"testing"

	"kmaster/internal/salt/value"
	"kmaster/test/statetest"
)

const appending = "{% do pillar.ports.append(443) %}{% do grains.update({'n': grains.get('n', 0) + 1}) %}{{ pillar.ports }} {{ grains.n }}"

func TestAStateThatIsPlannedAgainSeesThePillarAsItFirstDid(t *testing.T) {
	const site = "site: {file.managed: [name: $DIR/site, source: 'salt://appending', template: jinja"
	const last = "last: {file.managed: [name: $DIR/last, source: 'salt://appending', template: jinja]}"
	for name, sls := range map[string]string{
		"retry":  site + ", retry: {attempts: 3, interval: 0, until: false}]}\n" + last,
		"prereq": "first: {test.nop: [prereq: [site]]}\n" + site + "]}\n" + last,
		// The name is past what a file system takes, which only the flush finds out.
		"taken back": "bad: {file.symlink: [name: $DIR/link, target: " + strings.Repeat("x", 5000) + "]}\n" + site + "]}\n" + last,
	} {
		t.Run(name, func(t *testing.T) {
			n := statetest.New(t, sls)
			n.Put("appending", appending)
			n.Job.Pillar.Set("ports", value.NewList(80))
			if result := n.Apply(); name == "taken back" && statetest.Statuses(result)[0] != "failed bad" {
				t.Fatal(statetest.Describe(result))
			}
			n.ExpectFiles(map[string]string{"site": "0644 [80, 443] 1", "last": "0644 [80, 443, 443] 2"})
		})
	}
}

func TestOptsTestKeepsATemplateFromActingInALookahead(t *testing.T) {
	const guarded = "{% if not opts.test and not salt['config.get']('test') %}{% do salt['cmd.shell']('printf NAME >> $DIR/runs; chmod 644 $DIR/runs') %}{% endif %}"
	n := statetest.New(t, strings.ReplaceAll(guarded, "NAME", "sls,")+`
first: {test.nop: [prereq: [site]]}
site: {file.managed: [name: $DIR/site, source: 'salt://guarded', template: jinja]}
`)
	n.Put("guarded", strings.ReplaceAll(guarded, "NAME", "file")+"{{ opts.test }}")
	n.DryRun("ok first", "changed site")
	n.Apply("ok first", "changed site")
	n.ExpectFiles(map[string]string{"runs": "0644 sls,file", "site": "0644 False"})
}
