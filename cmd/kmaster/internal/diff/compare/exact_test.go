package compare

import (
	"testing"

	"kmaster/internal/salt/value"
	"kmaster/test/treetest"
)

func TestValuesThatATemplateTellsApartAreEncodedApart(t *testing.T) {
	values := treetest.Dict(t, `
values: [1, '1', 1.0, true, 'True', null, 'None', '', [], {}, [[]], [a, b], [ab], [[a], b], [[a, b]],
  {a: b}, {a: 1, b: 2}, {b: 2, a: 1}, a, !secret a, !secret b]
`).Get("values").(*value.List).Items
	values = append(values, value.Tuple{"a", "b"})
	seen := map[string]int{}
	for i, v := range values {
		encoded := string(appendExact(nil, v))
		if earlier, taken := seen[encoded]; taken {
			t.Errorf("the values %d and %d are both %s", earlier, i, encoded)
		}
		seen[encoded] = i
		if again := string(appendExact(nil, value.DeepCopy(v))); again != encoded {
			t.Errorf("a copy of %s is %s", encoded, again)
		}
	}
}
