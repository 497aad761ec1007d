package diff_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"kmaster"
	"kmaster/cmd/kmaster/internal/diff/difftest"
	"kmaster/internal/ui/cli"
	"kmaster/test/must"
)

const (
	webSLS  = "-- salt/web.sls --\n/srv/www: file.directory\n"
	webGone = "-- salt/web.sls --\n/srv/www: file.absent\n"
)

func saltTop(entries string) string {
	return "-- salt/motd.sls --\n/etc/motd: {file.managed: [contents: hi]}\n-- salt/top.sls --\nbase:\n  '*': [motd]\n  " + entries + "\n"
}

// diffSalt compares two trees that have no matrix.
func diffSalt(t testing.TB, base, edits string, args ...string) difftest.Result {
	return difftest.Run(t, append([]string{difftest.Write(t, t.TempDir(), base), difftest.Write(t, t.TempDir(), base, edits), "--exit-code"}, args...)...)
}

func TestANodeIsMadeUpForEachTarget(t *testing.T) {
	const groups = "-- salt/nodegroups.yaml --\nnodegroups: {front: 'N@edge and G@dc:ams', edge: 'L@a,b'}\n"
	for entry, name := range map[string]string{
		"'web*': [web]":                                  "web1 (web*)",
		"db7: [web]":                                     "db7",
		"'web[3-5].example.com': [web]":                  "web3.example.com (web[3-5].example.com)",
		"'a,b': [{match: list}, web]":                    "a (a,b)",
		`'^web\d{2}-(ams|fra)$': [{match: pcre}, web]`:   `web00-ams (^web\d{2}-(ams|fra)$)`,
		"'os:Ubuntu': [{match: grain}, web]":             "os:Ubuntu",
		"'web* and *-prod and not G@os:Debian': [web]":   "(web* and *-prod and not G@os:Debian)",
		"'G@a:b:c and I@tls:true and S@10.0.0.0/8': web": "G@a:b:c and I@tls:true and S@10.0.0.0/8",
		"front: [{match: nodegroup}, web]":               "a (front)",
		"'role:web': [web]":                              "role:web",
		"'web*': []\n  {% if grains.host.startswith('web') %}'G@dc:x': [web]{% endif %}": "web1 (G@dc:x)",
	} {
		t.Run(entry, func(t *testing.T) {
			t.Parallel()
			base := saltTop(entry) + webSLS + groups
			diffSalt(t, base, webGone).Expect(cli.Changes, "modified /srv/www", "+function: file.absent", name+"\n", "!not compared", "!/etc/motd")
			diffSalt(t, base, "").Expect(cli.OK, "No changes")
		})
	}
}

func TestAChangedTargetShowsWhoGainsOrLoses(t *testing.T) {
	for _, c := range [][3]string{
		{"L@a,b", "L@a,b,c", "added /srv/www  file.directory\n  on c "},
		{"web[1-3]", "web[1-4]", "added /srv/www  file.directory\n  on web4 "},
		{"web*", "web* and not web7", "removed /srv/www  file.directory\n  on web7 "},
		{"E@(db|web)1", "E@web1", "removed /srv/www  file.directory\n  on db1 "},
	} {
		diffSalt(t, saltTop("'"+c[0]+"': [web]")+webSLS, saltTop("'"+c[1]+"': [web]")).Expect(cli.Changes, c[2], "!not compared")
	}
	group := func(ids string) string { return "-- salt/nodegroups.yaml --\nnodegroups: {g: [" + ids + "]}\n" }
	diffSalt(t, saltTop("N@g: [web]")+webSLS+group("a"), group("a, b")).Expect(cli.Changes, "added /srv/www", "on b (N@g)")
	diffSalt(t, saltTop("'L@a,b': [web]")+webSLS, saltTop("'a or b': [web]")).Expect(cli.OK, "No changes")
}

func TestMadeUpNodesGetThePillarOfOtherTargets(t *testing.T) {
	pillar := func(target, port string) string {
		return "-- pillar/top.sls --\nbase: {'" + target + "': [p]}\n-- pillar/p.sls --\nport: " + port + "\n"
	}
	for _, target := range []string{"web*", "web-eu*", "*-prod", "G@env:prod", "web9"} {
		for _, use := range []string{"pillar.port", "pillar.get('port', 1)"} {
			base := saltTop("'web*': [web]") + "-- salt/web.sls --\n/c: {file.managed: [contents: 'port={{ " + use + " }}']}\n" + pillar(target, "80")
			diffSalt(t, base, pillar(target, "81")).Expect(cli.Changes, "+port=81", "!not compared", "!error")
			diffSalt(t, base, "").Expect(cli.OK, "No changes")
		}
	}
	// A host's own pillar must not hide a change of its group's.
	base := saltTop("'web*': [web]") + "-- salt/web.sls --\n/c: {file.managed: [contents_pillar: port]}\n" + pillar("web*", "80") +
		"-- pillar/top.sls --\nbase: {'web*': [p], web1: [own]}\n-- pillar/own.sls --\nport: 1\n"
	diffSalt(t, base, "-- pillar/p.sls --\nport: 81\n").Expect(cli.Changes, "+81")
}

func TestMadeUpNodesThatFail(t *testing.T) {
	base := saltTop("'web*': [web]") + webSLS
	diffSalt(t, base, "-- salt/web.sls --\n{{ nothing }}\n").Expect(cli.Failed, "web.sls:1", "web1 (web*)")
	needsGrain := saltTop("'web*': [web]") + "-- salt/web.sls --\n/c: {file.managed: [contents: {{ grains.rack }}]}\n"
	diffSalt(t, needsGrain, "").Expect(cli.OK, "warning: ", "a made-up node fails")
	diffSalt(t, needsGrain, "-- salt/web.sls --\n/d: {file.managed: [contents: {{ grains.rack }}]}\n").Expect(cli.Changes, "the target 'web*'", "!No changes")
	diffSalt(t, needsGrain, "-- salt/web.sls --\n{% if %}\n").Expect(cli.Failed)
}

func TestWhatNoNodeShowsIsNamed(t *testing.T) {
	top := func(entries string) string {
		return "-- top.sls.yaml --\nmatrix: {roles: {node: }}\n" + saltTop(entries)
	}
	branch := func(text string) string {
		return "-- salt/motd.sls --\na: test.nop\n{% if grains.os == 'Plan9' %}\n" + text + ": test.nop\n{% endif %}\n"
	}
	const template = "-- salt/web.sls --\n/c: {file.managed: [source: 'salt://web/c.conf']}\n-- salt/web/c.conf --\n1\n"
	hidden := "{% if grains.os == 'Plan9' %}'web*': [web]{% endif %}"
	for name, c := range map[string][3]string{
		"SLS":             {top("'web*': [web]") + webSLS, webGone, "web.sls"},
		"source":          {top("'web*': [web]") + template, "-- salt/web/c.conf --\n2\n", "web/c.conf"},
		"pillar file":     {top("") + "-- pillar/top.sls --\nbase: {'db*': [db]}\n-- pillar/db.sls --\na: 1\n", "-- pillar/db.sls --\na: 2\n", "db.sls"},
		"entry":           {top("'web*': []") + webSLS, top("'web*': [web]"), "top.sls:3, the target"},
		"wider target":    {top("'role:node': [web]") + webSLS, top("'role:node or web*': [web]"), "role:node or web*"},
		"behind Jinja":    {top(hidden) + webSLS, webGone, "web.sls"},
		"entry in Jinja":  {top(hidden) + webSLS, top(strings.Replace(hidden, "[web]", "[]", 1)), "top.sls:3"},
		"applied by name": {top("") + webSLS, webGone, "web.sls"},
		"branch":          {top("") + branch("b"), branch("c"), "motd.sls:2"},
		"served README":   {top("") + "-- salt/web.sls --\n/d: {file.recurse: [source: 'salt://d']}\n", "-- salt/d/README.md --\nx\n", "README.md"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, nodes := range [][]string{nil, {"--inventory", difftest.Inventory(t, 4)}} {
				for _, format := range []string{"text", "json", "markdown", "html"} {
					want := c[2]
					if format == "json" {
						want, _, _ = strings.Cut(want, ":")
					}
					diffSalt(t, c[0], c[1], append(nodes, "-o", format)...).Expect(cli.Changes, want, "compared", "!No changes", "!no changes")
				}
				diffSalt(t, c[0], "", nodes...).Expect(cli.OK, "No changes")
			}
		})
	}
	diffSalt(t, top("")+branch("b"), "-- salt/README.md --\nx\n"+strings.Replace(branch("b"), "a: ", "# A comment.\na: ", 1)).
		Expect(cli.OK, "No changes", "same result on each profile", "!README")
	shared := top("'web*': [web]") + "-- salt/web.sls --\n/c: {file.managed: [contents_pillar: a]}\n-- pillar/top.sls --\nbase: {'*': [p]}\n-- pillar/p.sls --\na: 1\n"
	diffSalt(t, shared, "-- pillar/p.sls --\na: 2\n").Expect(cli.Changes, "the target 'web*'", "!No changes")
	diffSalt(t, shared, "-- pillar/p.sls --\na: 1\nb: 2\n").Expect(cli.OK, "No changes")
}

func TestAnOptionalBundleOfTheShippedTree(t *testing.T) {
	base, head := t.TempDir(), t.TempDir()
	must.Succeed(t, os.CopyFS(base, kmaster.Tree))
	must.Succeed(t, os.CopyFS(head, kmaster.Tree))
	text, err := os.ReadFile(head + "/states/kube-registry-proxy.sls")
	must.Succeed(t, err)
	difftest.Write(t, head, "-- states/kube-registry-proxy.sls --\n", string(text), "extra: cmd.run\n")
	matrix := difftest.Write(t, t.TempDir(), "-- m.yaml --\n{roles: {node: }, providers: {gce: }}\n") + "/m.yaml"
	difftest.Run(t, base, head, "--exit-code", "--matrix", matrix).Expect(cli.Changes, "not compared", "kube-registry-proxy.sls", "--set")
	difftest.Run(t, base, head, "--matrix", matrix, "--set", "registry_proxy:enabled=true").Expect(cli.OK, "added extra", "!not compared")
}

func TestComparisonsGrowWithTheTargetsAndNotWithTheirPairs(t *testing.T) {
	const targets = 120
	var entries, pillarTop strings.Builder
	for i := range targets {
		fmt.Fprintf(&entries, "'G@app%d:on': [web]\n  ", i)
		fmt.Fprintf(&pillarTop, "  'G@site%d:on': [p]\n", i)
	}
	base := saltTop(entries.String()) + "-- salt/web.sls --\n/c: {file.managed: [contents: '{{ grains.id }} {{ pillar.get(\"a\") }}']}\n" +
		"-- pillar/top.sls --\nbase:\n" + pillarTop.String() + "-- pillar/p.sls --\na: 1\n"
	before, after := difftest.Write(t, t.TempDir(), base), difftest.Write(t, t.TempDir(), base, "-- pillar/p.sls --\na: 2\n")
	if got := difftest.CountComparisons(t, before, after, "salt/motd.sls"); got < targets || got > 8*targets {
		t.Errorf("%d comparisons for %d targets in each top file", got, targets)
	}
}

func TestAPillarChangeMayBeForWhatJinjaHidesInTheTopFile(t *testing.T) {
	base := saltTop("{% if grains.os == 'Plan9' %}'web*': [web]{% endif %}") +
		"-- salt/web.sls --\n/c: {file.managed: [contents_pillar: a]}\n-- pillar/top.sls --\nbase: {'*': [p]}\n-- pillar/p.sls --\na: 1\n"
	diffSalt(t, base, "-- pillar/p.sls --\na: 2\n").Expect(cli.Changes, "salt/top.sls:3", "!No changes")
	diffSalt(t, base, "-- pillar/p.sls --\na: 1 # one\n").Expect(cli.OK, "No changes")
}

func TestFilesThatCannotBeListedLeaveTheRestCompared(t *testing.T) {
	base, head := difftest.Write(t, t.TempDir(), saltTop("'web*': [web]"), webSLS), difftest.Write(t, t.TempDir(), saltTop("'web*': [web]"), webGone)
	must.Succeed(t, os.Symlink(t.TempDir(), base+"/salt/out"))
	difftest.Run(t, base, head).Expect(cli.OK, "modified /srv/www", "cannot be listed", "salt/out")
}
