package engine_test

import (
	"strings"
	"testing"

	"kmaster/internal/salt/value"
	"kmaster/test/statetest"
)

func TestASlipFailsItsStateBeforeItsGuardsRun(t *testing.T) {
	for argument, meant := range map[string]string{
		"onlyiff: 'false'": "onlyif", "only_if: 'false'": "onlyif", "mdoe: 600": "mode", "Mode: 600": "mode", "MODE: 600": "mode",
		"requires: [y]": "require", "require-in: [y]": "require_in", "watches: [y]": "watch", "on_changes: [y]": "onchanges",
	} {
		for _, rest := range []string{"", ", template: jinja", ", onchanges: [y]"} {
			statetest.New(t, "y: {test.nop: []}\n$DIR/f: {file.managed: [contents: '{{ \"{{ 1 }}\" }}', unless: touch $DIR/guard; false, "+argument+rest+"]}").
				Refuses("did you mean " + meant + "?")
		}
	}
}

func TestUnknownArgumentsThatFail(t *testing.T) {
	for sls, want := range map[string]string{
		"$DIR/f: {file.touch: [colour: red]}":                                       "main.sls:1: colour: file.touch has no argument colour",
		"x: {check.command: [name: touch $DIR/f, colour: red]}":                     "has no argument colour",
		"touch $DIR/f: {cmd.run: [user: bob]}":                                      "runas",
		"x: {module.run: [name: file.touch, m_name: $DIR/f, unles: 'true']}":        "did you mean unless?",
		"$DIR/f: {file.managed: [source: /etc/passwd, template: jinja, mdoe: 600]}": "did you mean mode?",
		"$DIR/f: {file.managed: [source: 'salt://main.sls', env: prod]}":            "only environment",
		"$DIR/f: {file.managed: [saltenv: prod]}":                                   "only environment",
		"$DIR/f: {file.managed: [__env__: prod]}":                                   "only environment",
		"$DIR/f: {file.managed: [onlyif: 1]}":                                       "want a command",
	} {
		statetest.New(t, sls).Refuses(want)
	}
}

func TestTemplateVariablesAreNoSlips(t *testing.T) {
	node := statetest.New(t, `
$DIR/f:
  file.managed: [source: 'salt://t/main', template: jinja, node: a, users: b, requires: c, provider: d, saltenv: base, parallel: True]
$DIR/g:
  file.managed: [source: $DIR/local, template: jinja, node: e]
$DIR/h:
  file.managed: [source: 'salt://t/other', template: jinja, requires: f, spare: 1]
`)
	node.Put("t/main", "{{ node }}{{ users }}{{ provider }}{% include 't/other' %}")
	node.Put("t/other", "{{ requires }}")
	node.Seed(map[string]string{"local": "0644 {{ node }}"})
	warnings := node.Converges().Warnings
	node.ExpectFiles(map[string]string{"f": "0644 abdc", "g": "0644 e", "h": "0644 f", "local": "0644 {{ node }}"})
	if len(warnings) != 1 || !strings.Contains(warnings.Error(), "no argument spare") {
		t.Errorf("warnings: %v", warnings)
	}
}

func TestGuardsAsInSalt(t *testing.T) {
	for guard, runs := range map[string]bool{
		"onlyif: True":                  true,
		"onlyif: False":                 false,
		"unless: True":                  false,
		"unless: [True, 'false']":       true,
		"onlyif: [{}]":                  true,
		"unless: [{}]":                  true,
		"unless: [{fun: test.retcode}]": true,
		"unless: False":                 true,
		"unless: ['true', False]":       true,
		"onlyif: [True, 'false']":       false,
		"onlyif: [{fun: cmd.run, cmd: 'echo a; exit 1', python_shell: True}]":                       false,
		"unless: [{fun: cmd.run, cmd: 'echo a; exit 1', python_shell: True}]":                       true,
		"onlyif: [{fun: cmd.run, cmd: 'echo a; exit 1', python_shell: True, ignore_retcode: True}]": true,
		"onlyif: [{fun: cmd.retcode, cmd: 'false'}]":                                                false,
		"onlyif: [{fun: file.directory_exists, args: ['__slot__:salt:pillar.get(dir)']}]":           true,
		"unless: test -d $DIR, cwd: $DIR/gone":                                                      false,
		"unless: test -e etc, cwd: $DIR/gone":                                                       true,
		"onlyif: 'true', cwd: $DIR/gone":                                                            false,
		"onlyif: 'true', cwd: $DIR/gone, cmd_opts_exclude: cwd":                                     true,
		"onlyif: exit 3, success_retcodes: [3]":                                                     true,
		"onlyif: exit 3, success_retcodes: [3], cmd_opts_exclude: [success_retcodes]":               false,
		"onlyif: test $A = b, env: {A: '__slot__:salt:test.echo(b)'}":                               true,
		"creates: '__slot__:salt:pillar.get(dir)'":                                                  false,
	} {
		node, want := statetest.New(t, "x: {file.managed: [name: $DIR/f, "+guard+"]}"), "ok x"
		if runs {
			want = "changed x"
		}
		t.Log(guard)
		node.DryRun(want)
		node.Apply(want)
	}
}

func TestCheckCmdJudgesAStateThatAGuardHeldBack(t *testing.T) {
	statetest.New(t, "x: {test.nop: [unless: 'true', check_cmd: ['false']]}").Refuses("check_cmd failed")
}

func TestAListAsComment(t *testing.T) {
	if got := statetest.New(t, "x: {test.succeed_without_changes: [comment: [a, b]]}").Apply("ok x").States[0].Comment; got != "a\nb" {
		t.Errorf("got %q", got)
	}
}

func TestReloadGrains(t *testing.T) {
	node := statetest.New(t, `
grains: {file.managed: [name: $DIR/grains, contents: '{rack: new, id: other}', reload_grains: True]}
user: {file.managed: [name: $DIR/f, source: 'salt://t', template: jinja]}
`)
	node.Put("t", "{{ grains.rack }} {{ salt['grains.get']('rack') }} {{ grains.id }}")
	node.Seed(map[string]string{"grains": "0644 rack: old", "f": "0644 old old node1"})
	node.Job.Grains, node.Job.GrainsFile = value.NewDict("id", "node1", "rack", "old"), node.Expand("$DIR/grains")
	node.DryRun("changed grains", "unknown user")
	node.Apply("changed grains", "changed user")
	node.DryRun("ok grains", "ok user")
	if got := node.Files()["f"]; got != "0644 new new node1" {
		t.Errorf("got %q", got)
	}
}
