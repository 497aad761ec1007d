package mine_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/test/treetest"
)

func load(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := codec.LoadYAML("test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

const functions = `mine_functions:
  network.ip_addrs: [eth0]
  network.get_hostname:
  grains.item: [id, 'disk:size', none]
  public: {mine_function: network.ip_addrs, type: public}
  inner: [{mine_function: network.ip_addrs}, 'eth*', {cidr: 10.0.0.0/8}]
  keys: {mine_function: cmd.run, cmd: cat /etc/key}
  for_db: {mine_function: test.ping, allow_tgt: db}
  for_web: [{mine_function: test.ping}, {allow_tgt: 'role:web', allow_tgt_type: compound}]
  for_listed: {mine_function: test.ping, allow_tgt: [a, web], allow_tgt_type: list}
  for_front: {mine_function: test.ping, allow_tgt: 'tier:front', allow_tgt_type: grain}
  for_back: {mine_function: test.ping, allow_tgt: 'tier:back', allow_tgt_type: grain}`

// noAnswers is a host for which nothing has been recorded.
type noAnswers struct{ render.Host }

func (noAnswers) Call(context.Context, render.Call) (value.Value, error) {
	return nil, errors.New("not recorded")
}

func TestGet(t *testing.T) {
	settings, _ := treetest.FromMap(map[string]string{"top": "nodegroups: {gold: 'I@tier:gold', data: 'G@roles:db'}\nbase: {}"}).File("top")
	files := &tree.Tree{States: tree.FromList(nil), TopYAML: &settings, Pillar: treetest.FromMap(map[string]string{
		"top.sls": "base: {'db or web': [ping], db: [db], web: [web]}", "db.sls": functions,
		"ping.sls": "mine_functions: {test.ping: []}", "web.sls": "mine_functions: {inner: {mine_function: grains.get, key: tier}}",
	})}
	web := treetest.Dict(t, `{id: web, roles: [web], tier: front, ip4_interfaces: nonsense}`)
	// What the asker's own pillar says of a name counts for the asker alone.
	own := treetest.Dict(t, "mine_functions: {inner: {mine_function: grains.get, key: tier}, public: {mine_function: grains.items}}")
	caller := mine.Caller{Grains: web, Pillar: own, Source: mine.InTree(files, nil, nil, []*value.Dict{
		treetest.Dict(t, `{id: db, roles: [db], nodename: pg, disk: {size: 2}, ip4_interfaces: {lo: [127.0.0.1], eth0: [10.0.0.10, 10.0.0.9], eth1: [8.8.8.8]}}`),
		treetest.Dict(t, `{id: mute, roles: [vault], os: Debian, password: abc}`),
		web,
	})}
	for arguments, want := range map[string]string{
		`['*', test.ping]`:                                      `{'db': True, 'web': True}`,
		`['*', test.ping, glob, true]`:                          `{'db': True}`,
		`[[db, gone], network.get_hostname, list]`:              `{'db': 'pg'}`,
		`['roles:db', network.ip_addrs, grain]`:                 `{'db': ['10.0.0.9', '10.0.0.10']}`,
		`['not role:db', network.ip_addrs, compound]`:           `{}`,
		`['not db', test.ping, '']`:                             `{'web': True}`,
		`['*', grains.items]`:                                   `{}`,
		`['*', nobodys_alias]`:                                  `{}`,
		`[data, public, nodegroup]`:                             `{'db': ['8.8.8.8']}`,
		`['*', inner]`:                                          `{'db': ['10.0.0.9', '10.0.0.10'], 'web': 'front'}`,
		`[db, grains.item]`:                                     `{'db': {'id': 'db', 'disk:size': 2, 'none': ''}}`,
		`[db, 'test.ping,public']`:                              `{'test.ping': {'db': True}, 'public': {'db': ['8.8.8.8']}}`,
		`[none, [test.ping]]`:                                   `{}`,
		`['*', for_db]`:                                         `{}`,
		`['*', for_back]`:                                       `{}`,
		`['*', for_web]`:                                        `{'db': True}`,
		`['*', for_listed]`:                                     `{'db': True}`,
		`['*', for_front]`:                                      `error: allow_tgt in mine_functions: "tier:front" selects by "tier", which a node can sway`,
		`[mute, kmaster.node]`:                                  `{'mute': {'id': 'mute'`,
		`['os:Debian', kmaster.node, grain]`:                    `{'mute': {'id': 'mute'`,
		`['role:db and G@disk:size:2', kmaster.node, compound]`: `{'db': {'id': 'db'`,
		`['password:a*', test.ping, grain]`:                     `{}`,
		`['password:a*', kmaster.node, grain]`:                  `error: mute publishes nothing, so its grain "password" cannot select it`,
		`['password:b*', kmaster.node, grain]`:                  `error: mute publishes nothing, so its grain "password" cannot select it`,
		`[none, disk.usage]`:                                    `{}`,
		`['*', keys]`:                                           `error: not recorded`,
		`['tier:gold', test.ping, pillar]`:                      `error: a target by pillar is not allowed`,
		`['db or J@a:b', test.ping, compound]`:                  `error: a target by pillar is not allowed`,
		`[gold, test.ping, nodegroup]`:                          `error: a target by pillar is not allowed`,
	} {
		answer, err := caller.Behind(noAnswers{}).Call(t.Context(), render.Call{Function: "mine.get", Args: load(t, arguments).(*value.List).Items})
		got := value.Repr(answer)
		if err != nil {
			got = "error: " + err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("mine.get%s = %s, want %s", arguments, got, want)
		}
	}
}

func TestMineFunctionsThatCannotBePublishedAreAnError(t *testing.T) {
	for text, want := range map[string]string{
		"mine_functions: [test.ping]":                                        "must be a mapping",
		"mine_functions: {grains.get: [a, !secret b]}":                       "cannot hold a secret",
		"mine_functions: {grains.get: [" + strings.Repeat("x", 1<<17) + "]}": "past the limit",
	} {
		_, err := mine.PublishedBy(load(t, text).(*value.Dict))
		treetest.WantError(t, err, want)
	}
}

func TestTheAliasBehindAnOldMinionsQuery(t *testing.T) {
	published, err := mine.PublishedBy(load(t, functions).(*value.Dict))
	if err != nil {
		t.Fatal(err)
	}
	alias, err := published.AliasFor(mine.Query{Function: "network.ip_addrs", Args: jinja.Args{Keywords: value.NewDict("type", "public")}})
	if alias != "public" || err != nil {
		t.Errorf("got %q, %v", alias, err)
	}
	_, err = published.AliasFor(mine.Query{Function: "test.ping"})
	treetest.WantError(t, err, "upgrade kminion")
}

func TestATargetByIDReadsOnlyTheNodesThatItSelects(t *testing.T) {
	nodes := []mine.Node{
		{
			ID: "a", Grains: func() (*value.Dict, error) { return nil, errors.New("read") },
			Published: func() (mine.Published, error) { return nil, errors.New("compiled") },
		},
		{
			ID: "b", Grains: func() (*value.Dict, error) { return value.NewDict(), nil },
			Published: func() (mine.Published, error) {
				return mine.PublishedBy(treetest.Dict(t, "mine_functions: {test.ping: []}"))
			},
		},
	}
	search, err := mine.NewSearch(mine.Query{Target: "b", TargetType: "glob", Function: "test.ping"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	found := ""
	err = search.Answer(t.Context(), nodes, func(row mine.Row) error {
		found += row.ID
		return nil
	})
	if err != nil || found != "b" {
		t.Errorf("found %q, %v", found, err)
	}
}
