package pillar_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/test/treetest"
)

const dbGrains = `{id: db1, roles: [db], cloud: gce, kmaster: {number: 3, addresses: [10.0.0.1, 10.9.9.9]}, tier: db, os: Debian, os_family: Debian,
  host: db1, fqdn: db1.example.com, nodename: db1, ipv4: [10.0.0.1], num_cpus: 2, disks: {sda: 1}, yaml: "x\ninclude: [db]"}`

// release compiles a pillar for a node. In it, main.sls is the given text, and db.sls has the secret $A.
func (v *vault) release(top, main, grains string, trust pillar.Trust, set ...string) (*value.Dict, error) {
	files := treetest.FromMap(map[string]string{
		"top.sls": "base:\n" + top, "main.sls": v.fill(main), "db.sls": v.fill("port: 1\ndb:\n  password: $A\n"), "via.sls": "include: [db]",
		"plain.sls": "a: 1", "os/Debian.sls": "b: 1", "hosts/db1.sls": v.fill("password: $A"), "marked.sls": "word: !secret hunter2",
		"all.yaml": v.fill("db1: $A\nweb1: $B\ncommon: $B\n"), "part.jinja": v.fill("password: $A"), "db.jinja": v.fill("{% set password = '$A' %}"),
	})
	keys := v.keys
	keys.Trust, v.decrypted = &trust, nil
	for i := range set {
		set[i] = v.fill(set[i])
	}
	settings := treetest.FromMap(map[string]string{"top.sls.yaml": "nodegroups: {tier: 'G@tier:db', role: 'role:db', ids: [db1]}\nbase: {}"})
	file, _ := settings.File("top.sls.yaml")
	found := &tree.Tree{States: tree.FromList(nil), Pillar: files, TopYAML: &file}
	return keys.Compile(v.t.Context(), found, treetest.Dict(v.t, grains), set, render.NewCache())
}

const (
	released = ""
	byID     = "run `kmaster nodes approve db1`"
	everyone = "  '*': [main]"
)

// expect checks the result for a node that is not vouched for, and that vouching changes only what goes by ID.
func (v *vault) expect(top, main, want string) {
	v.t.Helper()
	for _, vouched := range []bool{false, true} {
		data, err := v.release(top, main, dbGrains, pillar.Trust{Vouched: vouched, Addresses: []string{"10.0.0.1"}})
		switch {
		case want == released || want == byID && vouched:
			if err != nil || len(value.SecretTexts(data)) == 0 {
				v.t.Errorf("%s\n%s\nshould release a secret, with vouched=%v: %v", top, main, vouched, err)
			}
		case err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "is a secret"):
			v.t.Errorf("%s\n%s\nshould be refused with %q, with vouched=%v: %v", top, main, want, vouched, err)
		case len(v.decrypted) > 0 || strings.Contains(err.Error(), "hunter2"):
			v.t.Errorf("%s\n%s\ndecrypted %q, and said %v", top, main, v.decrypted, err)
		}
	}
}

func TestTheTopFileReleasesSecretsOnlyByWhatTheMasterHasFixed(t *testing.T) {
	v := newVault(t)
	for top, want := range map[string]string{
		"'*': [db]":                                                                       released,
		"'role:db': [via, marked]":                                                        released,
		"'provider:gce and not role:web': [db]":                                           released,
		"'G@tier:db or role:db': [db]":                                                    released,
		"'G@kmaster:number:3': [db]":                                                      released,
		"'*': [db{% if grains.os == 'Debian' %}, plain{% endif %}]":                       released,
		"'*': [{% if grains.os == 'Debian' %}plain, {% endif %}db]":                       released,
		"'*':\n    {% if grains.os == 'Debian' %}- plain{% endif %}\n    - db":            released,
		"{% if grains.os == 'Debian' %}'role:db': [plain]{% endif %}\n  '*': [db]":        released,
		"'*':\n    - db\n  {%- for disk in grains.disks %}\n    - plain\n  {%- endfor %}": released,
		"'N@role': [db]":                            released,
		"'E@.*': [db]":                              released,
		"'{{ grains.id }}': [db]":                   released,
		"'G@tier:db': [db]\n  'role:db': [via]":     released,
		"'G@os:Debian': [plain]\n  'role:db': [db]": released,
		"'*':\n    - db\n    - os.{{ grains.os }}":  released,
		"'*':\n{% if grains.os == 'Debian' %}\n    - plain\n{% endif %}\n    - db":                 released,
		"{% if grains.os == 'Debian' %}\n  'role:db':\n    - plain\n{% endif %}\n  '*':\n    - db": released,
		"{% for role in grains.roles %}\n  'role:{{ role }}': [{{ role }}]\n{% endfor %}":          released,

		"'db*': [db]":                    byID,
		"'L@db1,db2': [marked]":          byID,
		"'not web*': [db]":               byID,
		"'N@ids': [db]":                  byID,
		"'G@id:db1': [db]":               byID,
		"'role:db and E@db.': [via]":     byID,
		"'*': [hosts.{{ grains.id }}]":   byID,
		"'*': [hosts.{{ opts['id'] }}]":  byID,
		"'G@tier:db': [db]":              "db.sls:3: the pillar key db:password is a secret that db1 gets only through its grain tier (top.sls:2)",
		"'tier:db': [match: grain, via]": "grain tier (top.sls:2)",
		"'P@tier:d.': [marked]":          "marked.sls:1: the pillar key word",
		"'not G@tier:web': [db]":         "grain tier",
		"'not G@none:*': [db]":           "grain none",
		"'*': [plain{% if grains.os == 'Debian' %}, db{% endif %}]": "grain os",
		"'N@tier': [db]":                       "grain tier",
		"'S@10.0.0.0/8': [db]":                 "grain ipv4",
		"'role:db and G@os:Debian': [db]":      "grain os",
		"'G@kmaster:addresses:10.9.9.9': [db]": "grain kmaster:addresses",
		"'*': [hosts.{{ grains.host }}]":       "grain host",
		"'*': [{{ grains.tier }}]":             "grain tier",
		"'role:{{ grains.tier }}': [db]":       "grain tier",
		"'*':\n    - plain\n{% if grains.tier == 'db' %}\n    - db\n{% endif %}":                                         "grain tier (top.sls:4)",
		"{% do pillar.update({'tier': grains.tier}) %}{% if not salt['match.pillar']('tier:web') %}'*': [db]{% endif %}": "grain tier",
		"{% do grains.update({'roles': [grains.tier]}) %}'not role:web': [db]":                                           "grain tier",
	} {
		v.expect("  "+top, "", want)
	}
}

func TestATemplateMayReadGrainsBesideASecret(t *testing.T) {
	v := newVault(t)
	for _, main := range []string{
		"host: {{ grains.fqdn }}\nip: {{ grains.ipv4[0] }}\nworkers: {{ grains.num_cpus * 2 }}\npassword: $A",
		"url: db://u:$A@{{ grains['fqdn'] | upper }}/{{ grains.id }}",
		"url: {{ 'db://u:%s@%s' % ('$A', grains.fqdn) }}\nb: {{ '{}@{}'.format('$B', grains.host) }}",
		"url: !secret db://u:hunter2@{{ grains.fqdn }}:{{ grains.num_cpus }}/{{ grains.id }}",
		"own: !secret {{ grains.host }}",
		"{{ grains.host }}:\n  password: $A\n{{ grains.os }}: 1",
		"db:\n{% if grains.os == 'Debian' %}\n  pkg: a\n{% elif grains.os == 'Fedora' %}\n  pkg: b\n{% else %}{{ raise('no') }}{% endif %}\n  password: $A",
		"{% if grains.os == 'Debian' %}\ndb:\n  pkg: a\n  password: !secret hunter2\n{% else %}\ndb:\n  pkg: b\n  password: !secret hunter2\n{% endif %}",
		"{% if grains.os == 'Debian' %}db: {pkg: a, password: $A}{% else %}db: {pkg: b, password: $A}{% endif %}",
		"{% if grains.os == 'Debian' %}\na:\n{% else %}\nb:\n{% endif %}\n  password: $A",
		"{% if grains.os == 'Debian' %}\nbase: &base {a: 1}\n{% else %}\nbase: &base {a: 2}\n{% endif %}\ndb:\n  <<: *base\n  password: !secret hunter2\ninclude:\n- db",
		"db:\n  {{ grains.disks | yaml(False) | indent(2) }}\n  password: $A\n{{ grains.disks | yaml(False) }}\ninclude: [marked]",
		"{% set c = {'host': grains.fqdn, 'password': '$A'} %}{% if grains.os == 'Debian' %}{% do c.update({'pkg': 'a'}) %}{% endif %}db: {{ c | json }}",
		"{% set c = {'password': '$A'} %}{% do c.update(grains.disks) %}{% for k, x in c.items() %}\n{{ k }}: {{ x }}{% endfor %}",
		"{% load_yaml as c %}\nhost: {{ grains.host }}\npassword: $A\n{% endload %}\npassword: {{ c.password }}",
		"db: {{ salt['grains.filter_by']({'all': {'password': '$A'}, 'Debian': {'pkg': 'a'}}, base='all') | yaml }}",
		"db: {{ salt['grains.filter_by']({'Debian': {'pkg': 'a'}}, merge={'password': '$A'}) | yaml }}",
		"db: {{ salt['grains.filter_by']({'db': '$A', 'web': '$B'}, grain='roles') }}",
		"db: {{ salt['slsutil.merge']({'password': '$A'}, salt['grains.get']('disks')) | json }}",
		"{% for disk, size in grains.disks.items() %}\n{{ disk }}: {{ size }}\n{% endfor %}\npassword: $A",
		"{% for u in ['a', 'b'] %}\n{{ u }}: $A\n{% if grains.os != 'Debian' %}{% continue %}{% endif %}\n{{ u }}x: 1\n{% endfor %}",
		"{% macro dump(x) %}{% if x is mapping %}{% for i in x.values() %}{{ dump(i) }}{{ dump(i) }}{% endfor %}{% else %}{{ x }}{% endif %}{% endmacro %}a: {{ dump(grains.disks) }}\nb: $A",
		"{% macro entry(host) %}{host: {{ host }}, password: $A}{% endmacro %}db: {{ entry(grains.host) }}",
		"{% if 'db' in grains.roles and grains.get('cloud') == 'gce' %}password: $A{% endif %}",
		"{% if grains.tier == 'db' or salt['match.compound']('role:db') %}password: $A{% endif %}",
		"{% if grains.kmaster.number == 3 and '10.0.0.1' in grains.kmaster.addresses %}password: $A{% endif %}",
		"include: [db{% if grains.os == 'Debian' %}, plain{% endif %}]",
		"db: {a: 1{% if grains.os == 'Debian' %}, b: 2{% endif %}, password: !secret hunter2}",
		"{% if grains.os == 'Debian' %}a: 1{% endif %}\nkey: !secret |\n  line one\n\n  line two\nb: {{ grains.os }}",
		"motd: |\n  hello\n{% if grains.os == 'Debian' %}  Debian\n{% endif %}  bye\npassword: !secret hunter2",
		"#!jinja|json\n{\"cpus\": {{ grains.num_cpus }},\n \"password\": \"$A\"}",
		"\ufeffhost: {{ grains.host }}\r\n{% if grains.os %}\r\na: 1\r\n{% endif %}\r\npassword: !secret hunter2\r\n",
		importAll + "password: {{ all.common }}\nhost: {{ grains.host }}",
		"include:\n  - os.{{ grains.os }}\n{% if grains.os == 'Debian' %}\n  - plain\n{% endif %}\n  - db",
	} {
		v.expect(everyone, main, released)
	}
}

func TestATemplateCannotLetANodeChooseASecret(t *testing.T) {
	v := newVault(t)
	const tier = "grain tier (main.sls:1)"
	for main, want := range map[string]string{
		importAll + "password: {{ all[grains.id] }}":                                                                                                byID,
		"{% if grains.id.startswith('db') %}password: $A{% endif %}":                                                                                byID,
		"{% if salt['match.glob']('db*') %}password: $A{% endif %}":                                                                                 byID,
		"password: {{ salt['match.filter_by']({'db*': '$A'}) }}":                                                                                    byID,
		"{% if salt['config.get']('id') != 'web1' %}a: $A{% endif %}":                                                                               byID,
		importAll + "a: 1\npassword: {{ all[grains.host] }}":                                                                                        "main.sls:2: the pillar key password is a secret that db1 gets only through its grain host (main.sls:2)",
		importAll + "password: {{ all.get(grains.nodename, '') }}":                                                                                  "grain nodename",
		importAll + "password: {{ all[grains.fqdn.split('.')[0]] }}":                                                                                "grain fqdn",
		importAll + "a: {{ all | traverse(salt['grains.get']('host')) }}":                                                                           "grain host",
		importAll + "{% for h, p in all.items() if h == grains.host %}a: {{ p }}{% endfor %}":                                                       "grain host",
		importAll + "{% for h, p in all.items() %}{% if h != grains.host %}{% continue %}{% endif %}a: {{ p }}{% endfor %}":                         "grain host",
		importAll + "{% for h in all %}{% if grains.host == 'x' %}{% break %}{% endif %}\n{{ h }}: {{ all[h] }}{% endfor %}":                        "grain host",
		"a: !secret {{ {'db1': 'hunter2'}[grains.host] }}":                                                                                          "grain host",
		"a: !secret {{ ('seed' ~ grains.host) | sha256 }}":                                                                                          "is a secret",
		"{% if grains.tier == 'db' %}password: $A{% endif %}":                                                                                       tier,
		"{% if grains.tier == 'db' %}a: !secret hunter2{% endif %}":                                                                                 tier,
		"{% if grains.tier == 'web' %}a: $B{% else %}a: $A{% endif %}":                                                                              tier,
		"{% if grains.tier == 'db' %}a: $A{% else %}{{ raise('no') }}{% endif %}":                                                                   tier,
		"{% if grains.tier == 'db' %}\na: $A\n{% endif %}\n# $A":                                                                                    tier,
		"{% if 'none' not in grains %}password: $A{% endif %}":                                                                                      "grain none",
		"{% if grains.none is not defined %}password: $A{% endif %}":                                                                                "grain none",
		"{% if not salt['config.get']('none') %}password: $A{% endif %}":                                                                            "grain none",
		"{% if not salt['match.grain']('tier:web') %}a: $A{% endif %}":                                                                              tier,
		"{% if '10.9.9.9' in grains.kmaster.addresses %}a: $A{% endif %}":                                                                           "grain kmaster:addresses",
		"a: {{ '$A' if grains.tier == 'db' else '$B' }}":                                                                                            tier,
		"a: {{ grains.tier == 'db' and '$A' }}":                                                                                                     tier,
		"a: {{ salt['grains.filter_by']({'db': '$A', 'default': '$B'}, grain='tier') }}":                                                            tier,
		"{% set p = '$A' %}{% if grains.tier == 'web' %}{% set p = '' %}{% endif %}a: {{ p }}":                                                      tier,
		"{% set c = {'a': '$A'} %}{% if grains.tier != 'db' %}{% do c.pop('a') %}{% endif %}{{ c | json }}":                                         tier,
		"{% set c = {'a': '$A', 'db': 1} %}{% do c.pop(grains.tier) %}{{ c | json }}":                                                               tier,
		"{% set l = [] %}{% if grains.tier == 'web' %}{% do l.append(1) %}{% endif %}{% if not l %}a: $A{% endif %}":                                "grain tier",
		"{% set n = namespace(ok=true) %}{% for t in [grains.tier] if t == 'web' %}{% set n.ok = false %}{% endfor %}{% if n.ok %}a: $A{% endif %}": "grain tier",
		"{% set t | upper %}{{ grains.tier }}{% endset %}{% if t != 'WEB' %}a: $A{% endif %}":                                                       tier,
		"{% macro tier() %}{{ grains.tier }}{% endmacro %}{% if tier() != 'web' %}a: $A{% endif %}":                                                 tier,
		"{% from grains.tier ~ '.jinja' import password %}a: {{ password }}":                                                                        tier,
		"{% include [grains.tier ~ '.none', 'part.jinja'] %}":                                                                                       tier,
		"include: [{{ grains.tier }}]":                                                                                                              tier,
		"{% if grains.tier == 'db' %}\ninclude:\n  - via\n{% endif %}":                                                                              tier,
		"a: {{ grains.yaml }}": "db.sls:3: the pillar key db:password",
	} {
		v.expect(everyone, main, want)
	}
}

func TestSetReleasesASecretOnlyToNodesThatCannotSwayTheTarget(t *testing.T) {
	v := newVault(t)
	for expression, want := range map[string]string{"role:db": released, "db1": released, "L@db1,db2": released, "db*": byID, "G@tier:db": `by "tier"`} {
		trust := pillar.Trust{Target: func() (*target.Expr, error) { return target.Parse(expression, nil) }}
		if _, err := v.release(everyone, "a: 1", dbGrains, trust, "a=2"); err != nil {
			t.Errorf("a plain value for %s: %v", expression, err)
		}
		if _, err := v.release(everyone, "a: 1", dbGrains, trust, "a=$A"); want != released {
			treetest.WantError(t, err, want)
		} else if err != nil {
			t.Errorf("%s: %v", expression, err)
		}
	}
	if _, err := v.release("  'G@tier:db': [db]", "", dbGrains, pillar.Trust{}, "db:password=typed"); err != nil || len(v.decrypted) > 0 {
		t.Errorf("a secret that --set replaces is not released, but: %v, having decrypted %q", err, v.decrypted)
	}
}

// randomTemplate nests tests, loops and assignments around lines that print the secret s0, s1 or s2.
func randomTemplate(random *rand.Rand, depth int, line *int) string {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	var text strings.Builder
	for range 1 + random.IntN(3) {
		test := pick("grains.a", "not grains.b", "grains.a == grains.b", "'db' in grains.roles", "'web' in grains.roles or grains.a", "n.flag", "not list", "'k' in map")
		word := fmt.Sprint("s", random.IntN(3))
		*line++
		switch kind := random.IntN(8); {
		case kind < 2 && depth > 0:
			fmt.Fprintf(&text, "{%% if %s %%}\n%s{%% else %%}\n%s{%% endif %%}\n", test, randomTemplate(random, depth-1, line), randomTemplate(random, depth-1, line))
		case kind == 2 && depth > 0:
			fmt.Fprintf(&text, "{%% for i in [1] %%}{%% if %s %%}{%% %s %%}{%% endif %%}\n%s{%% endfor %%}\n", test, pick("break", "continue"), randomTemplate(random, depth-1, line))
		case kind < 5:
			fmt.Fprintf(&text, "{%% %s %%}\n", pick("set n.flag = "+test, "set n.word = '"+word+"'", "do list.append(1)", "do map.update(k='"+word+"')", "do map.pop('k', 0)"))
		default:
			fmt.Fprintf(&text, "k%d: !secret %s\n", *line, pick(word, "{{ n.word }}", "{{ map.get('k', 's0') }}", "{{ 's1' if "+test+" else 's2' }}"))
		}
	}
	return text.String()
}

func TestAReleasedSecretIsOneThatAnyGrainsWouldGet(t *testing.T) {
	v, random := newVault(t), rand.New(rand.NewPCG(1, 2))
	releases, refusals := 0, 0
	for range 300 {
		main := "{% set n, list, map = namespace(flag=false, word='s0'), [], {} %}\n" + randomTemplate(random, 3, new(0))
		files := treetest.FromMap(map[string]string{"top.sls": "base: {'*': [main]}", "main.sls": main})
		var given []string
		var plain [][]string
		for _, own := range []string{"a: 0, b: 0", "a: 0, b: 1", "a: 1, b: 0", "a: 1, b: 1"} {
			grains := "{id: db1, roles: [db], " + own + "}"
			data, err := pillar.Compile(t.Context(), &tree.Tree{States: tree.FromList(nil), Pillar: files}, treetest.Dict(t, grains), nil, nil)
			if err != nil {
				t.Fatalf("%s\n%v", main, err)
			}
			plain = append(plain, value.SecretTexts(data))
			if data, err = v.release(everyone, main, grains, pillar.Trust{}); err != nil {
				refusals++
			} else if given = append(given, value.SecretTexts(data)...); len(given) > 0 {
				releases++
			}
		}
		for _, word := range given {
			if slices.ContainsFunc(plain, func(words []string) bool { return !slices.Contains(words, word) }) {
				t.Fatalf("%s was released, though the grains decide among %v:\n%s", word, plain, main)
			}
		}
	}
	if releases < 100 || refusals < 100 {
		t.Errorf("%d releases and %d refusals are too few to show anything", releases, refusals)
	}
}
