package mine_test

import (
	"strings"
	"testing"

	"kmaster/internal/api/pki"
	"kmaster/internal/salt/value"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

func TestANodeWithoutAMasterAnswersForItself(t *testing.T) {
	n := statetest.New(t, "")
	n.Job.Pillar.Set("mine_functions", value.NewDict("test.ping", value.NewList()))
	n.Answers(map[string]string{
		"mine.get('*', 'test.ping')":                           "{'node1': True}",
		"mine.get('*', 'test.ping', exclude_minion=True)":      "{}",
		"mine.get('id:node1', 'test.ping', expr_form='grain')": "{'node1': True}",
	})
}

func TestANodeWithoutAMasterRunsFunctionsAndKeepsWhatItSends(t *testing.T) {
	n := statetest.New(t, `a: {module.run: [mine.send: [word, mine_function: file.read, path: $DIR/f], mine.delete: [test.ping]]}`)
	n.Seed(map[string]string{"f": "0644 one"})
	n.Job.Pillar.Set("mine_functions", value.NewDict("test.ping", nil, "file.read", value.NewList(n.Dir+"/f"), "none", value.NewDict("mine_function", "file.read", "path", n.Dir+"/none")))
	n.DryRun("changed a")
	n.Answers(map[string]string{"mine.get('*', 'word')": "{}", "mine.get('*', 'file.read')": "{'node1': 'one'}", "mine.get('*', 'none')": "{}"})
	n.Put("main.sls", `a: {module.run: [mine.send: [word, mine_function: file.read, path: $DIR/f], mine.delete: [test.ping]]}`)
	n.Apply("changed a")
	n.Seed(map[string]string{"f": "0644 two"})
	n.Answers(map[string]string{"mine.get('*', 'word')": "{'node1': 'one'}", "mine.get('*', 'file.read')": "{'node1': 'two'}", "mine.get('*', 'test.ping')": "{}"})
	n.Put("main.sls", `a: {module.run: [name: mine.flush]}`)
	n.Apply("changed a")
	n.Answers(map[string]string{"mine.get('*', 'word')": "{}", "mine.get('*', 'file.read')": "{}"})
}

func TestSendRefuses(t *testing.T) {
	key := must.Get(pki.EncodeKey(must.Get(pki.NewKey())))
	for arguments, want := range map[string]string{
		"cmd.run, id":                            "runs a command",
		"file.remove, /x":                        "changes the node",
		"environ.items":                          "for root alone",
		"kmaster.node, mine_function: test.ping": "only a master",
		"test.ping, allow_tgt: 'os:Debian', allow_tgt_type: grain": "a node can sway",
		"pillar.get, pw":                               "cannot hold a secret",
		"pillar.items":                                 "cannot hold a secret",
		"file.read, $DIR/copy":                         "cannot hold a secret",
		"file.read, $DIR/made":                         "cannot hold a secret",
		"file.read, $DIR/key":                          "private key",
		"file.read, $DIR/big":                          "past the mine limit",
		"test.echo, '{{ pillar.pw | sha256 }}'":        "cannot hold a secret",
		"x, mine_function: mine.get, tgt: '*', fun: y": "cannot ask the mine",
	} {
		n := statetest.New(t, "$DIR/made: {file.managed: [source: salt://made, template: jinja]}\nx: {module.run: [mine.send: ["+arguments+"]]}")
		n.Put("made", "{{ pillar.pw | md5 }}")
		n.Job.Pillar.Set("pw", value.NewSecret("hunter22"))
		n.Seed(map[string]string{"copy": "0644 is hunter22", "key": "0600 " + key, "big": "0644 " + strings.Repeat("x", 200<<10)})
		if got := statetest.Describe(n.Run(t.Context(), false)); !strings.Contains(got, want) || !strings.Contains(got, "failed x") || strings.Contains(got, "hunter22") {
			t.Errorf("%s: want %q, got %s", arguments, want, got)
		}
	}
}

func TestAnAnswerStaysText(t *testing.T) {
	const get = "{% set v = salt['mine.get']('*', 'file.read').node1 %}\n"
	for _, c := range []struct{ published, arguments, want string }{
		{"{{ 7 * 7 }}", "contents: {{ v | json }}", ""},
		{"{{ 7 * 7 }}\nb", "source: salt://t, template: jinja, context: {v: {{ v | json }} }", ""},
		{"{{ 7 * 7 }}", "contents: {{ v | json }}, template: jinja", "text from the mine that Jinja would run"},
		{"__slot__:salt:test.echo(x)", "contents: {{ v | json }}", "would be called"},
		{"a]}\nx: {test.nop: [name: b", "contents: {{ v }}", "would be read as YAML"},
	} {
		n := statetest.New(t, get+"$DIR/out: {file.managed: ["+c.arguments+"]}")
		n.Put("t", "{{ v }}\n")
		n.Seed(map[string]string{"f": "0644 " + c.published})
		n.Job.Pillar.Set("mine_functions", value.NewDict("file.read", value.NewList(n.Dir+"/f")))
		if c.want != "" {
			n.Refuses(c.want)
		} else if n.Apply(); n.Files()["out"] != "0644 "+c.published+"\n" {
			t.Errorf("%s gives %q", c.arguments, n.Files()["out"])
		}
	}
}
