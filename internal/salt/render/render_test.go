package render_test

import (
	"context"
	"fmt"
	"testing"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/test/treetest"
)

const files = `-- app/init.sls --
-- app/defaults.yaml --
port: {http: 80}
-- app/conf/a.jinja --
{% from '../lib.jinja' import seen %}{{ seen }}
-- app/lib.jinja --
{% set seen = given ~ ' ' ~ grains.id %}
-- app/data.sls --
v: {{ n + 1 }}
-- loop.sls --
{{ salt['slsutil.renderer']('salt://loop.sls') }}
`

// echoHost has one function, which returns its call.
type echoHost struct{}

func (echoHost) Has(function string) (bool, error) { return function == "user.info", nil }

func (echoHost) Call(_ context.Context, call render.Call) (value.Value, error) {
	return value.NewList(call.Function, value.NewList(call.Args...), call.Kwargs), nil
}

func renderer(t *testing.T, archive string) *render.Renderer {
	return render.New(treetest.Files(archive), render.Node{
		Grains: treetest.Dict(t, `{id: web1, os_family: Debian, roles: [web], ipv4: [10.0.0.5], app: {from: grains, g: 1}, note: "{{ 7*7 }} {% x %}"}`),
		Pillar: treetest.Dict(t, "{app: {from: pillar, p: 1, l: [1]}, tier: gold, password: !secret hunter2}"),
		Host:   echoHost{},
	}, render.NewCache())
}

func TestTheSaltObject(t *testing.T) {
	for expr, want := range map[string]string{
		"salt['user.info']('root', k=range(2))":                                       "['user.info', ['root'], {'k': [0, 1]}]",
		"'user.info' in salt, 'a.b' in salt, salt['a.b'] is defined, salt.get('a.b')": "(True, False, False, None)",
		"opts.id, saltenv": "('web1', 'base')",
	} {
		if got, err := renderer(t, files).Text(t.Context(), "t", "{{ "+expr+" }}", nil); got != want || err != nil {
			t.Errorf("%s\ngave %s, %v\nwant %s", expr, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for expr, want := range map[string]string{
		"salt['pilar.get']('a')":                   `t:2: the function pilar.get is not supported; did you mean "pillar.get"?`,
		"salt.consul.members()":                    "t:2: the function consul.members is not supported",
		"salt.pillar.get(nope)":                    "nope",
		"salt.pillar.get('a', saltenv='dev')":      `environment "dev"`,
		"salt.pillar.get('a', mrege=True)":         "mrege",
		"salt.user.info(nope)":                     "nope",
		"salt.slsutil.renderer('salt://loop.sls')": "nested renders",
		"salt.match.compound('a and')":             "ends where",
	} {
		_, err := renderer(t, files).Text(t.Context(), "t", "\n{{ "+expr+" }}", nil)
		treetest.WantError(t, err, want)
	}
	_, err := renderer(t, "-- _modules/consul.py --").Text(t.Context(), "t", "{{ salt['consul.members']() }}", nil)
	treetest.WantError(t, err, "t:1: the function consul.members", "is not supported")
}

func TestFileSeesACopyOfItsVariables(t *testing.T) {
	r := renderer(t, files)
	file, _ := r.Files().File("app/conf/a.jinja")
	vars := value.NewDict("given", value.NewList())
	if _, err := r.Text(t.Context(), "t", "{% do given.append(1) %}", vars); err != nil {
		t.Fatal(err)
	}
	if got, err := r.File(t.Context(), file, vars); got != "[] web1\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSecretReads(t *testing.T) {
	for expr, reads := range map[string]bool{
		"pillar.tier": false, "salt.pillar.items().tier": false, "salt.config.get('app', merge='recurse')": false,
		"pillar.password": true, "pillar": true, "pillar|json": true, "salt.pillar.items().password|length": true,
		"salt.hashutil.md5_digest(pillar.password)": true, "salt.match.pillar('password:h*')": true,
	} {
		r := renderer(t, files)
		if _, err := r.Text(t.Context(), "t", fmt.Sprintf("{{ %s }}", expr), nil); err != nil || r.SecretReads() > 0 != reads {
			t.Errorf("%s: %d reads, %v", expr, r.SecretReads(), err)
		}
	}
}
