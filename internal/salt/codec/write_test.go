package codec_test

import (
	"strings"
	"testing"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

func parse(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := codec.ParseJSON("in.json", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestJSON(t *testing.T) {
	v := parse(t, "\ufeff"+`{"b": [1, 2.0, null, {}], "a": "é\n😀"}`+"\r\n")
	for options, want := range map[codec.JSONOptions]string{
		{}:                            `{"b": [1, 2.0, null, {}], "a": "é\n😀"}`,
		{SortKeys: true, ASCII: true}: `{"a": "\u00e9\n\ud83d\ude00", "b": [1, 2.0, null, {}]}`,
		{Indent: 1}:                   "{\n \"b\": [\n  1,\n  2.0,\n  null,\n  {}\n ],\n \"a\": \"é\\n😀\"\n}",
	} {
		if got, err := codec.JSON(v, options); err != nil || got != want {
			t.Errorf("%+v: got %s, %v", options, got, err)
		}
	}
}

func TestParseJSONNamesTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "in.json:1: invalid JSON",
		"{\n\"a\": 1,\n}":            "in.json:3: invalid JSON",
		"1\n2":                       "in.json:2: invalid JSON",
		"[\n99999999999999999999\n]": "in.json:2: invalid JSON: a number is past the limit of 64 bits",
	} {
		if _, err := codec.ParseJSON("in.json", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

// The template tests hold many more of Salt's answers, through the yaml filter.
func TestYAML(t *testing.T) {
	v := parse(t, `{"b": [1e20, {"c": "yes"}, []], "a": "x\ny"}`)
	for options, want := range map[codec.YAMLOptions]string{
		{}:                 "a: 'x\n\n  y'\nb:\n- 1.0e+20\n- c: 'yes'\n- []\n",
		{Flow: true}:       "{a: 'x\n\n    y', b: [1.0e+20, {c: 'yes'}, []]}\n",
		{FlowLeaves: true}: "a: 'x\n\n  y'\nb:\n- 1.0e+20\n- {c: 'yes'}\n- []\n",
	} {
		if got, err := codec.YAML(v, options); err != nil || got != want {
			t.Errorf("%+v: got %q, %v", options, got, err)
		}
	}
}

func TestCyclesAreAnchoredInYAMLAndRefusedInJSON(t *testing.T) {
	list := value.NewList()
	list.Items = append(list.Items, list)
	if got, err := codec.YAML(list, codec.YAMLOptions{Flow: true}); err != nil || got != "&id001 [*id001]\n" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := codec.JSON(list, codec.JSONOptions{}); err == nil || !strings.Contains(err.Error(), "nesting limit") {
		t.Errorf("got %v", err)
	}
}
