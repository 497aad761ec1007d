package target

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"kmaster/internal/salt/value"
)

func TestIDsAreThoseThatWereTyped(t *testing.T) {
	expr, err := Parse("L@a,b, or not ( c or d* or N@g or role:e or E@f )", Groups{"g": {"h", "i"}})
	if err != nil || !slices.Equal(expr.IDs(), []string{"a", "b", "c"}) {
		t.Errorf("got %v, %v", expr.IDs(), err)
	}
}

// With each grain in one term at most, the answer is exact.
func TestDependsOnGrainsIfSomeGrainsChangeTheMatch(t *testing.T) {
	random, used := rand.New(rand.NewPCG(1, 2)), 0
	var build func(depth int) string
	build = func(depth int) string {
		switch kind := random.IntN(6); {
		case depth > 0 && kind < 3:
			return fmt.Sprintf("( %s %s %s )", build(depth-1), []string{"and", "or", "and not"}[kind], build(depth-1))
		case depth > 0 && kind == 3:
			return "not " + build(depth-1)
		case random.IntN(2) == 0:
			return []string{"n", "other", "role:web", "role:db"}[random.IntN(4)]
		}
		used++
		return fmt.Sprintf("G@g%d:1", used-1)
	}
	for range 500 {
		used = 0
		expr, err := Parse(build(3), nil)
		if err != nil {
			t.Fatal(err)
		}
		node, outcomes := Node{ID: "n", Grains: value.NewDict("roles", value.NewList("web"))}, map[bool]bool{}
		for bits := range 1 << used {
			for i := range used {
				node.Grains.Set(fmt.Sprint("g", i), bits>>i&1)
			}
			matched, err := expr.Match(node)
			outcomes[matched] = true
			if err != nil {
				t.Fatal(err)
			}
		}
		if got := expr.DependsOnGrains(node); got != (len(outcomes) == 2) {
			t.Fatalf("%s: got %v, with the outcomes %v", expr, got, outcomes)
		}
	}
}
