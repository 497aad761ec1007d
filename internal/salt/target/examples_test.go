package target

import (
	"math/rand/v2"
	"testing"

	"kmaster/internal/salt/value"
)

func hasExample(t *testing.T, text string) bool {
	t.Helper()
	expr, err := Parse(text, Groups{"g": {"x1", "x2"}})
	if err != nil {
		t.Fatal(err)
	}
	base := Node{ID: "node", Grains: value.NewDict("os", "Debian", "deep", value.NewDict("a", 1))}
	before := value.Repr(base.Grains)
	for node := range Examples(base, []*Expr{expr}, nil) {
		if ok, err := expr.Match(node); !ok || err != nil || value.Repr(base.Grains) != before {
			t.Errorf("%s: the example %v does not match, or the base has changed", text, node)
		}
		return true
	}
	return false
}

func TestExamples(t *testing.T) {
	for _, text := range []string{
		"*", "web?[!0-8]", `E@^(?!db)\w+\.example\.(com|net)$`, `E@(?i)WEB\d{3}\Z`, "P@os:(?:Red|Cent).*", "G@deep:b:c*", `J@a:\d+`,
		"S@10.1.2.3", "S@fd00::/8", "N@g and not x1", "web* and *.com and *prod*", `E@web\d+ and *-eu`, "not G@os:Debian", "not node",
		"role:a and role:b", "G@id:x* and G@a:1", "web* and not web1 and G@a:b",
	} {
		if !hasExample(t, text) {
			t.Errorf("no example of %s", text)
		}
	}
	if hasExample(t, "web* and db*") {
		t.Error("an example of a target that selects nothing")
	}
}

// Terms on different things can each be made true or false, so every formula that has each once can be satisfied.
func TestEveryFormulaOfIndependentTermsHasAnExample(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 4))
	var formula func(terms []string) string
	formula = func(terms []string) string {
		not := []string{"", "", "not "}[random.IntN(3)]
		if len(terms) == 1 {
			return not + terms[0]
		}
		at := 1 + random.IntN(len(terms)-1)
		return not + "( " + formula(terms[:at]) + []string{" and ", " and ", " or "}[random.IntN(3)] + formula(terms[at:]) + " )"
	}
	terms := []string{"web*", "G@env:prod", "G@os:Debian", "I@tls:true", `P@dc:(?:ams|fra)\d`, "S@10.0.0.0/8", "role:db"}
	for range 300 {
		random.Shuffle(len(terms), func(i, j int) { terms[i], terms[j] = terms[j], terms[i] })
		if text := formula(terms[:1+random.IntN(len(terms))]); !hasExample(t, text) {
			t.Errorf("no example of %s", text)
		}
	}
}
