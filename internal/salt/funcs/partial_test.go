package funcs_test

import (
	"testing"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

func TestWhichUnknownGrainDecidesACall(t *testing.T) {
	u := &jinja.Unknowns{}
	grains := value.NewDict("id", "web1", "roles", value.NewList("web"))
	u.Hide(grains)
	partial := funcs.Partial{Env: &funcs.Env{Grains: grains, Pillar: value.NewDict(), Opts: value.NewDict("test", false)}, Unknowns: u}
	unknown, table := u.New("site"), value.NewDict("db*", 1, "default", 2)
	for _, call := range []struct {
		function string
		args     []value.Value
		want     string
	}{
		{"grains.get", []value.Value{"roles:0"}, ""},
		{"grains.get", []value.Value{"disk:size"}, "disk"},
		{"grains.item", []value.Value{"id", "os"}, "os"},
		{"config.get", []value.Value{"test"}, ""},
		{"config.option", []value.Value{"tier"}, "tier"},
		{"pillar.get", []value.Value{"a", unknown}, ""},
		{"pillar.get", []value.Value{unknown}, "site"},
		{"log.debug", []value.Value{unknown}, ""},
		{"hashutil.md5_digest", []value.Value{unknown}, "site"},
		{"match.grain", []value.Value{"os:Debian"}, "os"},
		{"match.glob", []value.Value{"db*", unknown}, "site"},
		{"match.filter_by", []value.Value{table, "glob"}, ""},
		{"match.filter_by", []value.Value{table, "glob", unknown}, "site"},
		{"match.search_by", []value.Value{value.NewDict("a", value.NewList("db*")), "glob", unknown}, "site"},
	} {
		d := funcs.PureFunctions().Lookup(call.function)
		given, err := d.Signature().Match(call.args, nil)
		if got := partial.Dependence(d, given); got != call.want || err != nil {
			t.Errorf("%s%v depends on %q, want %q; %v", call.function, call.args, got, call.want, err)
		}
	}
}
