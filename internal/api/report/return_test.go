package report

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func randomJSON(r *rand.Rand, depth int) any {
	text := func() string {
		parts := []string{"pin", `"`, `\`, "é", "\n", "42", "-", "true", "<", " "}
		return parts[r.IntN(len(parts))] + parts[r.IntN(len(parts))] + parts[r.IntN(len(parts))]
	}
	switch kind := r.IntN(6); {
	case kind == 0 && depth > 0:
		return []any{randomJSON(r, depth-1), randomJSON(r, depth-1)}
	case kind <= 2 && depth > 0:
		return map[string]any{text(): randomJSON(r, depth-1)}
	case kind == 3:
		return []any{nil, true, false, -1.5e-30}
	}
	return text()
}

func TestMappingAReturnEqualsMappingItsValue(t *testing.T) {
	r, change := rand.New(rand.NewPCG(1, 2)), strings.NewReplacer("pin", `"\`).Replace
	for range 2000 {
		v := randomJSON(r, 4)
		data, _ := json.Marshal(v)
		var got any
		if err := json.Unmarshal(mapReturn(data, change), &got); err != nil || !reflect.DeepEqual(got, Mapping{Text: change}.value(v)) {
			t.Fatalf("%s became %s (%v)", data, mapReturn(data, change), err)
		}
	}
}

func TestASecretThatIsANumberIsMasked(t *testing.T) {
	if got := string(mapReturn([]byte(`{"b":4711,"a":12}`), strings.NewReplacer("4711", "***").Replace)); got != `{"b":"***","a":12}` {
		t.Error(got)
	}
}
