package codec

import (
	"strings"
	"testing"

	"kmaster/internal/salt/value"
)

var outdented = map[string]string{
	"x:\n  - context:\n      map: {a: 1,\n  b: [it's, 'c\n d]', {\ne: 2}], # }\n f: 3}": `{'x': [{'context': {'map': {'a': 1, 'b': ["it's", 'c d]', {'e': 2}], 'f': 3}}}]}`,
	"- t: |\n    {\n    a: 1\n  u: v\n    [w\n  'q{': \"\\\"[\"\n  m: &m {\na: 1}":      `[{'t': '{\na: 1\n', 'u': 'v [w', 'q{': '"[', 'm': {'a': 1}}]`,
	"a:\r\n    b:\r\n      {\r\nc: 1}\r\n":                                              "{'a': {'b': {'c': 1}}}",
}

func TestFlowLinesMayStandLeftOfTheirBlock(t *testing.T) {
	for text, want := range outdented {
		if got, err := LoadYAML("f", []byte(text)); err != nil || value.Repr(got) != want {
			t.Errorf("%q gave %s, %v; want %s", text, value.Repr(got), err, want)
		}
	}
}

func FuzzIndentFlowChangesNoValue(f *testing.F) {
	for text := range outdented {
		f.Add(indentFlow([]byte(text)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		indented := indentFlow(data)
		want, err := LoadYAML("f", data)
		if err != nil || strings.Contains(string(data), "\ufeff") {
			return
		}
		if got, err := LoadYAML("f", indented); err != nil || value.Repr(got) != value.Repr(want) {
			t.Fatalf("%q gave %s, and %q gave %s, %v", data, value.Repr(want), indented, value.Repr(got), err)
		}
	})
}
