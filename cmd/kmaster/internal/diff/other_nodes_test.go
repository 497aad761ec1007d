package diff_test

import (
	"strings"
	"testing"

	"kmaster/internal/ui/cli"
)

func webText(text string) string {
	return "-- salt/web.sls --\n/c: {file.managed: [contents: \"" + text + "\"]}\n"
}

func TestEachNameOfAListIsCompared(t *testing.T) {
	const group = "-- salt/nodegroups.yaml --\nnodegroups: {g: [a, b, c, d, e, f, g, h, i, db2]}\n"
	row := func(v string) string { return webText("{{ {'db2': '" + v + "'}.get(grains.id, 'x') }}") }
	for _, target := range []string{"L@db1,db2", "db1 or db2", "N@g", "N@g and G@dc:ams"} {
		diffSalt(t, saltTop("'"+target+"': [web]")+group+row("old"), row("new")).Expect(cli.Changes, "+new", "on db2", "!not compared")
	}
}

func TestAnEditForOtherNodesIsNotNoChange(t *testing.T) {
	const lookup = "-- salt/web.sls --\n{% from 'map.jinja' import m %}\n/c: {file.managed: [contents: {{ m }}]}\n-- salt/map.jinja --\n"
	const pillar = "-- pillar/top.sls --\nbase: {'*': [p]}\n-- pillar/p.sls --\n"
	for name, files := range map[string]string{
		"web.sls":   "-- salt/web.sls --\n{% if grains.id != 'WORD' %}\na: test.nop\n{% endif %}\n",
		"p.sls":     webText("{{ pillar.h.get(grains.id, 1) }}") + pillar + "h: {web7: WORD}\n",
		"/p.sls":    webText("{{ pillar.h }}") + pillar + "h: {{ {'web7': 'WORD'}.get(grains.id, 1) }}\n",
		"map.jinja": lookup + "{% set m = salt['grains.filter_by']({'Debian': 'a', 'RedHat': 'WORD'}) %}\n",
		"os.yaml":   lookup + "{% import_yaml 'os.yaml' as t %}{% set m = t[grains.os_family] %}\n-- salt/os.yaml --\n{Debian: a, RedHat: WORD}\n",
	} {
		base := saltTop("'web*': [web]") + files
		diffSalt(t, base, strings.ReplaceAll(files, "WORD", "other")).Expect(cli.Changes, "not compared", strings.TrimPrefix(name, "/"), "--inventory", "!No changes")
		layout := strings.NewReplacer(" --\n", " --\n# Why.\n\n{# How. #}\n", " %}", "  %}").Replace(files)
		diffSalt(t, base, layout).Expect(cli.OK, "No changes")
		diffSalt(t, base, "-- salt/motd.sls --\n{% set x = 'hi' %}\n/etc/motd: {file.managed: [contents: {{ x }}]}\n").Expect(cli.OK, "No changes")
	}
}
