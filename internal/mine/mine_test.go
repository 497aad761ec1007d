package mine_test

import (
	"errors"
	"strings"
	"testing"

	"kmaster/internal/jinja"
	"kmaster/internal/mine"
	"kmaster/internal/saltyaml"
	"kmaster/internal/target"
	"kmaster/internal/value"
)

func load(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := saltyaml.Load("test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

const functions = `mine_functions:
  network.ip_addrs: [eth0]
  grains.item: [id, 'disk:size', none]
  public: {mine_function: network.ip_addrs, type: public}
  inner: [{mine_function: network.ip_addrs}, 'eth*', {cidr: 10.0.0.0/8}]
  keys: {mine_function: cmd.run, cmd: cat /etc/key}
  private: {mine_function: test.ping, allow_tgt: db}`

func TestGet(t *testing.T) {
	caller := mine.Caller{ID: "web", Pillar: load(t, functions).(*value.Dict), Source: mine.Among(target.Groups{"gold": {"I@tier:gold"}, "data": {"G@roles:db"}},
		load(t, `{id: db, roles: [db], nodename: pg, disk: {size: 2}, ip4_interfaces: {lo: [127.0.0.1], eth0: [10.0.0.10, 10.0.0.9], eth1: [8.8.8.8]}}`).(*value.Dict),
		load(t, `{id: web, roles: [web], ip4_interfaces: nonsense}`).(*value.Dict),
	)}
	for arguments, want := range map[string]string{
		`['*', test.ping]`:                            `{'db': True, 'web': True}`,
		`['*', test.ping, glob, true]`:                `{'db': True}`,
		`[[db, gone], network.get_hostname, list]`:    `{'db': 'pg'}`,
		`['roles:db', network.ip_addrs, grain]`:       `{'db': ['10.0.0.9', '10.0.0.10']}`,
		`['not role:db', network.ip_addrs, compound]`: `{'web': []}`,
		`[data, public, nodegroup]`:                   `{'db': ['8.8.8.8']}`,
		`[db, inner]`:                                 `{'db': ['10.0.0.9', '10.0.0.10']}`,
		`[db, grains.item]`:                           `{'db': {'id': 'db', 'disk:size': 2, 'none': ''}}`,
		`[db, 'test.ping,public']`:                    `{'test.ping': {'db': True}, 'public': {'db': ['8.8.8.8']}}`,
		`[none, [test.ping]]`:                         `{}`,
		`[none, disk.usage]`:                          `error: the mine does not have "disk.usage"`,
		`['*', keys]`:                                 `error: mine_functions:keys: the mine does not have "cmd.run"`,
		`['*', private]`:                              `error: mine_functions:private: allow_tgt is not supported`,
		`['tier:gold', test.ping, pillar]`:            `error: a target by pillar is not allowed`,
		`['db or J@a:b', test.ping, compound]`:        `error: a target by pillar is not allowed`,
		`[gold, test.ping, nodegroup]`:                `error: a target by pillar is not allowed`,
	} {
		answer, err := caller.Get(t.Context(), jinja.Args{Positional: load(t, arguments).(*value.List).Items})
		got := value.Repr(answer)
		if err != nil {
			got = "error: " + err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("mine.get%s = %s, want %s", arguments, got, want)
		}
	}
}

func TestATargetByIDReadsOnlyTheGrainsThatItSelects(t *testing.T) {
	nodes := []mine.Node{
		{ID: "a", Grains: func() (*value.Dict, error) { return nil, errors.New("read") }},
		{ID: "b", Grains: func() (*value.Dict, error) { return value.NewDict(), nil }},
	}
	found := ""
	err := mine.Answer(t.Context(), mine.Query{Target: "b", TargetType: "glob", Function: "test.ping"}, nil, nodes, func(id string, _ value.Value) error {
		found += id
		return nil
	})
	if err != nil || found != "b" {
		t.Errorf("found %q, %v", found, err)
	}
}
