package funcs_test

import (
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

func renderer(t *testing.T, archive string) *render.Renderer {
	return render.New(treetest.Files(archive), render.Node{
		Grains: treetest.Dict(t, `{id: web1, os_family: Debian, roles: [web], ipv4: [10.0.0.5], app: {from: grains, g: 1}, note: "{{ 7*7 }} {% x %}"}`),
		Pillar: treetest.Dict(t, "{app: {from: pillar, p: 1, l: [1]}, tier: gold, password: !secret hunter2}"),
	}, render.NewCache())
}

func TestFunctions(t *testing.T) {
	for expr, want := range map[string]string{
		"grains.note":                      "{{ 7*7 }} {% x %}",
		"salt.grains.get('note')":          "{{ 7*7 }} {% x %}",
		"salt.grains.item('id', 'x')":      "{'id': 'web1', 'x': ''}",
		"salt.grains.ls()[:2]":             "['app', 'id']",
		"salt.grains.has_value('app:g')":   "True",
		"salt.grains.equals('app:g', '1')": "True",

		"salt.pillar.get('tier', nope)":                       "gold",
		"salt.pillar.get('app/p', delimiter='/')":             "1",
		"salt.pillar.get('app:l', [2, 1], merge=True)":        "[2, 1]",
		"salt.pillar.get('tier', {'a': 1}, merge=True)":       "gold",
		"salt.pillar.keys('app')":                             "['from', 'p', 'l']",
		"salt.pillar.items().tier":                            "gold",
		"salt.pillar.filter_by({'go*': 1}, 'tier')":           "1",
		"salt.config.get('app', merge='recurse')":             "{'from': 'grains', 'p': 1, 'l': [1], 'g': 1}",
		"salt.config.get('app:p', 'gone', merge='overwrite')": "gone",
		"salt.config.get('app:from', omit_grains=True)":       "pillar",
		"salt.config.option('tier')":                          "gold",
		"salt.config.option('ti*', wildcard=True)":            "{'tier': 'gold'}",

		"salt.slsutil.merge({'a': {'l': [1]}}, {'a': {'l': [2]}}, merge_lists=True)": "{'a': {'l': [1, 2]}}",
		"salt.slsutil.merge({'a': {'x': 1}}, {'a': {'y': 2}}, 'overwrite')":          "{'a': {'y': 2}}",
		"salt.slsutil.merge({'a': 1}, {'a': 2, 'b': 3}, 'list')":                     "{'a': [1, 2]}",
		"salt.slsutil.merge_all([{'a': 1}, {'b': 2}])":                               "{'a': 1, 'b': 2}",
		"salt.slsutil.update({'a': {'x': 1}}, {'a': {}}, recursive_update=False)":    "{'a': {}}",
		"salt.defaults.merge(none, {'a': 1}, in_place=False)":                        "{'a': 1}",
		"salt.defaults.update({'n': {'l': [2]}, 'm': none}, {'l': [1]})":             "{'n': {'l': [1, 2]}, 'm': {'l': [1]}}",

		"salt.defaults.get('app:port:http')":                                                                 "80",
		"salt.cp.list_states()":                                                                              "['app', 'app.data', 'loop']",
		"salt.cp.list_master_dirs()":                                                                         "['app', 'app/conf']",
		"salt.cp.list_master(prefix='app/conf')":                                                             "['app/conf/a.jinja']",
		"salt.cp.get_file_str('salt://app/defaults.yaml')":                                                   "port: {http: 80}\n",
		"salt.slsutil.dir_exists('app'), salt.slsutil.file_exists('app')":                                    "(True, False)",
		"salt.slsutil.findup('app/conf', 'defaults.yaml')":                                                   "app/defaults.yaml",
		"salt.slsutil.renderer('salt://app/data.sls', n=1)":                                                  "{'v': 2}",
		"salt.slsutil.renderer(string='{{ 1 }}x', default_renderer='jinja')":                                 "1x",
		"salt.slsutil.serialize('json', {'b': 1, 'a': 'é'})":                                                 `{"b": 1, "a": "é"}`,
		"salt.slsutil.serialize('yaml', {'b': [1], 'a': 'é'}, default_flow_style=False, allow_unicode=True)": "a: é\nb:\n- 1",
		"salt.slsutil.serialize('yaml', odict([('b', 1), ('a', 2)]))":                                        "{a: 2, b: 1}",
		"salt.slsutil.deserialize('yaml', 'a: yes')":                                                         "{'a': True}",

		"salt.match.compound('web* and G@roles:web'), salt.match.list(['a', 'web1'])": "(True, True)",
		"salt.match.grain('app|g|1', '|'), salt.match.glob('web*', 'db1')":            "(True, False)",
		"salt.match.filter_by({'db*': 1, 'S@10.0.0.0/8': 2})":                         "2",
		"salt.match.search_by({'a': ['db*'], 'b': ['web*']})":                         "['b']",

		"salt.file.dirname('/a//b/'), salt.file.dirname('a'), salt.file.dirname('/a')":         "('/a//b', '', '/')",
		"salt.file.basename('/a/b'), salt.file.join('a', '/b', 'c', '')":                       "('b', '/b/c/')",
		"salt.hashutil.md5_digest('a'), salt.hashutil.base64_encodestring('a')":                `('0cc175b9c0f1b6a831c399e269772661', 'YQ==\n')`,
		"salt.network.calc_net('10.1.2.3', '255.255.0.0'), salt.network.calc_net('fd00::1/8')": "('10.1.0.0/16', 'fd00::/8')",
		"salt.network.is_private('198.18.0.1'), salt.network.is_private('100.64.0.1')":         "(True, False)",
		"salt.network.ip_in_subnet('10.1.2.3', '10.0.0.0/8')":                                  "True",
		"salt.network.convert_cidr('10.0.0.0/23')":                                             "{'network': '10.0.0.0', 'netmask': '255.255.254.0', 'broadcast': '10.0.1.255'}",
		"salt.log.debug('x'), salt.slsutil.boolstr(0)":                                         "(True, 'false')",

		"salt.slsutil.serialize('yaml', ['é'])":                     `["\xE9"]`,
		"salt.slsutil.serialize('yaml', ['é'], allow_unicode=True)": "[é]",
	} {
		if got, err := renderer(t, files).Text(t.Context(), "t", "{{ "+expr+" }}", nil); got != want || err != nil {
			t.Errorf("%s\ngave %s, %v\nwant %s", expr, got, err, want)
		}
	}
}

func TestVersionOrder(t *testing.T) {
	for family, rising := range map[string][]string{
		"Debian": {"1.0~rc1", "1.0", "1.0-1", "1.0-1+b1", "1.0a", "1.0+1", "1.2", "1.10", "1:0.1"},
		"RedHat": {"1.0~rc1-1", "1.0-1", "1.0-2.el9", "1.0^git-1", "1.0.a-1", "1.0.1-1", "1.10-1", "1:0.1-1"},
	} {
		r := render.New(nil, render.Node{Grains: value.NewDict("os_family", family)}, nil)
		for i, a := range rising {
			for j, b := range rising {
				got, err := r.Call(t.Context(), render.Call{Function: "pkg.version_cmp", Args: []value.Value{a, b}})
				if want := max(-1, min(1, i-j)); got != want || err != nil {
					t.Errorf("%s: %s against %s gave %v, %v", family, a, b, got, err)
				}
			}
		}
	}
}
