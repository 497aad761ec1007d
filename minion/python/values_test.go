package python

import (
	"math"
	"math/rand/v2"
	"testing"

	"kmaster/internal/salt/value"
	"kmaster/test/must"
)

// RandomValue is shared with the tests that need Python.
func RandomValue(random *rand.Rand, depth int) value.Value {
	scalars := []value.Value{
		nil, true, false, 0, -1, math.MaxInt64, math.MinInt64, 1.0, -0.5, 1e300, math.Inf(-1), "", "l", "a\nb\x00\"\\", "ü \U0001F600", "\xff\x00", "1",
	}
	kind := random.IntN(6)
	if depth == 0 || kind < 2 {
		return scalars[random.IntN(len(scalars))]
	}
	items := make([]value.Value, random.IntN(4))
	dict := &value.Dict{Ordered: kind == 5}
	for i := range items {
		items[i] = RandomValue(random, depth-1)
		dict.Set(RandomValue(random, 0), items[i])
	}
	switch kind {
	case 2:
		return value.NewList(items...)
	case 3:
		return value.Tuple(items)
	}
	return dict
}

func TestValuesKeepTheirTypesAndOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		sent := RandomValue(random, 3)
		if got := must.Get(must.Get(encode(sent)).decode()); value.Repr(got) != value.Repr(sent) {
			t.Fatalf("sent %s, got %s", value.Repr(sent), value.Repr(got))
		}
	}
}

func TestMalformedValuesAreRefused(t *testing.T) {
	for _, text := range []string{`{}`, `[]`, `["x"]`, `["d",1]`, `["d",["l"],1]`, `["f"]`, `["f","x"]`, `["b","!"]`, `1.5`, `[["l"]]`, `[`} {
		if got, err := (&datum{[]byte(text)}).decode(); err == nil {
			t.Errorf("%s gave %v", text, got)
		}
	}
	cycle := value.NewList()
	cycle.Items = append(cycle.Items, cycle)
	if _, err := encode(cycle); err == nil {
		t.Error("a list that holds itself was encoded")
	}
}
