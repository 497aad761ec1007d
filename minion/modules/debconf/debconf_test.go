package debconf

import (
	"strings"
	"testing"

	"kmaster/internal/salt/value"
)

func TestAnAnswerIsWrittenAsDebconfStoresIt(t *testing.T) {
	for _, c := range []struct {
		kind          string
		given         value.Value
		want, refusal string
	}{
		{kind: "boolean", given: true, want: "true"},
		{kind: "boolean", given: "No", want: "false"},
		{kind: "multiselect", given: value.NewList("a", "b"), want: "a, b"},
		{kind: "boolean", given: "maybe", refusal: "true or false"},
		{kind: "string", given: `a\`, refusal: "backslash"},
		{kind: "string", given: "a\nb", refusal: "data:"},
		{kind: "number", given: 1, refusal: "a type out of"},
	} {
		_, got, err := parseAnswer("p/q", value.NewDict("type", c.kind, "value", c.given))
		if c.refusal == "" && (err != nil || got != c.want) || c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
