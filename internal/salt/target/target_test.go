package target_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"kmaster/internal/salt/target"
	"kmaster/test/treetest"
)

var groups = target.Groups{
	"ids": {"db1", "web1"}, "either": {"web1", "or", "x"}, "outer": {"N@either", "and", "G@os:Debian"},
	"regexp": {`web\d`}, "short": {"role:master"}, "loop": {"N@loop"},
}

func node(t testing.TB) target.Node {
	return target.Node{
		ID: "web1",
		Grains: treetest.Dict(t, `{os: Debian, roles: [master], cloud: gce, ipv4: [10.1.2.3], ipv6: ['fd00::1'],
			nics: {eth0: [10.1.2.3]}, disks: [{name: sda}], url: 'http://x'}`),
		Pillar: treetest.Dict(t, "{app: {tier: Gold}}"),
	}
}

var expressions = map[string]bool{
	"role:master": true, "Role:MASTER": true, "role:node or not provider:vagrant": true, "provider:aws": false,
	"  web1\tand\nrole:m*  ": true, "not not web1": true, "not web1 or web1": true, "x and y or web1": true,
	"G@nics:*:10.*": true, "G@*:debian": true, "G@disks:name:sda": true, "G@url:http://x": true, "G@nope:*": false,
	`P@os:\S+N`: true, "P@os:(?:Red|Deb)": true, "E@(db|web)1": true, "J@app:tier:g": true, "I|@app|tier|gold": true,
	"S@10.1.2.3": true, "S@10.2.0.0/16": false, "S@fd00::/8": true,
	"N@ids": true, "N@outer": true, "N@regexp": true, "N@short": true, "N@either and x": false,
}

func TestMatch(t *testing.T) {
	for text, want := range expressions {
		expr, err := target.Parse(text, groups)
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		if got, err := expr.Match(node(t)); got != want || err != nil {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
		if needs := strings.ContainsAny(text[:1], "IJ"); expr.NeedsPillar() != needs {
			t.Errorf("%q: NeedsPillar is not %v", text, needs)
		}
	}
}

func TestErrors(t *testing.T) {
	groups := target.Groups{"loop": {"N@loop"}, "g0": {"*"}}
	for i := 1; i < 60; i++ {
		groups[fmt.Sprint("g", i)] = strings.Fields(fmt.Sprintf("N@g%d or N@g%[1]d", i-1))
	}
	for text, want := range map[string]string{
		"": "empty", "a and": "ends where", "or a": "missing before `or`", "( a": "not closed", "a )": "no matching",
		"(a or b)": "spaces around", "( a or b)": "spaces around", "a AND b": "lower case", "G@os:Red Hat": "cannot hold a space",
		"G@os": "key and a value", "g@os:x": "no matcher g@", "R@x": "no matcher R@", "role: master": "no space", "L@": "missing",
		"E@a[": "E@a[", "S@10.0.0.1/8": "10.0.0.0/8", "S@web": "not an address", "N@lopp": `did you mean "loop"`,
		"N@loop": "contains itself", "N@g59": "limit of 10000 terms", strings.Repeat("( ", 300): "nesting limit",
	} {
		_, err := target.Parse(text, groups)
		treetest.WantError(t, err, want)
	}
}

func TestOperatorsAgreeWithGo(t *testing.T) {
	var draw func(t *rapid.T, depth int) (string, bool)
	draw = func(t *rapid.T, depth int) (string, bool) {
		if depth == 0 {
			yes := rapid.Bool().Draw(t, "leaf")
			return map[bool]string{true: "web*", false: "db*"}[yes], yes
		}
		a, x := draw(t, depth-1)
		b, y := draw(t, depth-1)
		c, z := draw(t, 0)
		form := rapid.IntRange(0, 3).Draw(t, "form")
		forms := []string{"( %s or %s and %s )", "( %s and %s or %s )", "( not %s and %s or %s )", "( %s not %s or not %s )"}
		return fmt.Sprintf(forms[form], a, b, c), []bool{x || y && z, x && y || z, !x && y || z, x && !y || !z}[form]
	}
	rapid.Check(t, func(t *rapid.T) {
		text, want := draw(t, 3)
		expr, err := target.Parse(text, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := expr.Match(target.Node{ID: "web1"}); got != want {
			t.Fatalf("%s gave %v", text, got)
		}
	})
}

func FuzzParse(f *testing.F) {
	for text := range expressions {
		f.Add(text)
	}
	web1 := node(f)
	f.Fuzz(func(t *testing.T, text string) {
		expr, err := target.Parse(text, groups)
		if err != nil {
			return
		}
		opposite, err := target.Parse("not ( "+text+" )", groups)
		if err != nil {
			treetest.WantError(t, err, "limit")
			return
		}
		got, err := expr.Match(web1)
		if other, otherErr := opposite.Match(web1); err == nil && otherErr == nil && got == other {
			t.Fatalf("%q and its negation both give %v", text, got)
		}
	})
}
