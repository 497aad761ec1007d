package setkeys_test

import (
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/api/setkeys"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/test/treetest"
)

const data = "app: {version: one, password: !secret hunter2}\nusers: {ann: {shell: sh}}\nports: {80: web}\nempty:"

// findings renders a template with one --set value.
func findings(t *testing.T, set, template string, states ...report.State) string {
	t.Helper()
	var keys []string
	found := &tree.Tree{States: tree.FromList(nil), Pillar: treetest.FromMap(map[string]string{"top.sls": "base: {'*': [p]}", "p.sls": data})}
	compiled, err := pillar.Keys{BeforeSet: func(p *value.Dict, set []string) { keys = setkeys.New(p, set) }}.
		Compile(t.Context(), found, value.NewDict("id", "n1"), strings.Fields(set), nil)
	if err != nil {
		t.Fatal(err)
	}
	watch := setkeys.Start(compiled, keys)
	r := render.New(found.States, render.Node{Pillar: compiled}, nil)
	text, err := r.Text(t.Context(), "t", template, nil)
	if err != nil {
		t.Fatal(err)
	}
	r.Scrub(text)
	return strings.Join(watch.Findings(report.Node{Status: report.NodeOK, States: states}), " ")
}

func TestAKeyThatIsThereOrIsReadIsFine(t *testing.T) {
	for _, c := range [][2]string{
		{"app:version=2 ports:80=x empty=1 app={a:1}", ""},
		{"app:new=1", "{{ pillar.app.new }}"},
		{"app:new=1", "{{ pillar['app'].get('new') }}"},
		{"a:b:c=1", "{{ salt['pillar.get']('a:b:c') }}"},
		{"a:b=1", "{{ salt['config.get']('a:b', merge='recurse') }}"},
		{"a=1", "{{ salt['config.option']('a') }}"},
		{"a=1", "{{ salt['match.pillar']('a:1') }}"},
		{"a=1", "{{ pillar.a is defined }}"},
		{"app:new=1", "{{ 'new' in pillar.app }}"},
		{"app:new=1", "{{ pillar.app|length }}"},
		{"users:bob=x", "{% for name in pillar.users %}{% endfor %}"},
		{"users:bob:shell=x", "{% for name, user in pillar.users.items() %}{{ user.shell }}{% endfor %}"},
		{"users:bob:shell=x", "{{ pillar.users|json }}"},
		{"users:bob:shell=x", "{{ pillar|yaml }}"},
		{"users:bob:shell=x", "{{ pillar.users }}"},
		{"app:new=1", "{{ salt['pillar.get']('app', {'new': 0}, merge=true).new }}"},
		{"app:new=1", "{% set d = {} %}{% do d.update(pillar.app) %}{{ d.new }}"},
		{"app:new=1", "{{ salt['grains.filter_by']({'default': {}}, merge=pillar.app)|json }}"},
	} {
		if got := findings(t, c[0], c[1]); got != "" {
			t.Errorf("--set %s with %s: %s", c[0], c[1], got)
		}
	}
}

func TestAnUnreadKeyIsFoundWithWhatWasMeant(t *testing.T) {
	const version = "{{ pillar.app.version }}{{ pillar.app.password }}"
	for _, c := range [][3]string{
		{"app:vresion=2", version, "app:vresion=app:version"},
		{"app:Version=2", version, "app:Version=app:version"},
		{"apps:version=2", version, "apps:version=app:version"},
		{"app.version=2", version, "app.version=app:version"},
		{"version=2", version, "version=app:version"},
		{"nothing:like:it=2 app:version=2", version, "nothing:like:it"},
		{"app:vresion=2", "{% if pillar.app %}{{ salt['config.option']('x') }}{% endif %}", "app:vresion=app:version"},
		{"app:vresion=2", "{{ salt['pillar.get']('app', {}, merge=true).version }}", "app:vresion=app:version"},
		{"app:vresion=2", "{{ salt['grains.filter_by']({'default': {'a': 1}}, merge=pillar.app).version }}", "app:vresion=app:version"},
		{"users:ann:shel=x", "{% for name, user in pillar.users.items() %}{{ user.shell }}{% endfor %}", "users:ann:shel=users:ann:shell"},
		{"web:prot=1", "{{ salt['pillar.get']('web:port', 80) }}", "web:prot=web:port"},
		{"wbe:port=1", "{{ salt['pillar.get']('web:port', 80) }}", "wbe:port=web:port"},
		{"a:b=1 a=2", "{{ pillar.a }}", "a:b"},
	} {
		if got := findings(t, c[0], c[1]); got != c[2] {
			t.Errorf("--set %s with %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestADryRunThatCannotKnowFindsNothing(t *testing.T) {
	if got := findings(t, "new=1", "", report.State{Status: report.Unknown}); got != "" {
		t.Errorf("got %s", got)
	}
}

func TestNodesAgreeOnKeysWhateverTheySuggest(t *testing.T) {
	got := setkeys.Explain("no node", setkeys.Common([]string{"a", "b=c", "d", "ab"}, []string{"b=x", "a=e", "abc"}))
	if want := `no node has or reads the --set key "a" (did you mean "e"?), "b" (did you mean "c"?): `; !strings.HasPrefix(got, want) {
		t.Errorf("got %s", got)
	}
}
