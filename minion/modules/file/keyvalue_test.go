package file_test

import (
	"strings"
	"testing"

	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/test/statetest"
)

func TestKeyValue(t *testing.T) {
	with := func(arguments string) string { return "x: {file.keyvalue: [name: $DIR/f, " + arguments + "]}" }
	statetest.Edits(t, statetest.New, "f", map[string]statetest.Edit{
		"uncomments":   {SLS: with("key: Port, value: 2200, separator: ' ', uncomment: '#'"), Before: "#Port 22\n#Port 23\n", After: "Port 2200\n#Port 23\n"},
		"drops extras": {SLS: with("key: a, value: 1"), Before: "a=1\nab=2\na=3\n", After: "a=1\nab=2\n"},
		"sets all":     {SLS: with("key: a, value: 1, count: -1"), Before: "a=2\r\na=3", After: "a=1\r\na=1\r\n"},
		"ignores case": {SLS: with("key: a, value: x, key_ignore_case: True, value_ignore_case: True"), Before: "A=X\n"},
		"appends":      {SLS: with("key_values: {a: 1, b: True}, append_if_not_found: True"), Before: "c=1", After: "c=1\na=1\nb=True\n"},
		"prepends":     {SLS: with("key: a, value: 1, prepend_if_not_found: True"), Before: "\ufeffc=1\n", After: "\ufeffa=1\nc=1\n"},
		"creates":      {SLS: with("key: a, value: 1, create_if_missing: True"), After: "a=1\n"},
		"may lack":     {SLS: with("key: a, value: 1, ignore_if_missing: True")},
		"lacks":        {SLS: with("key: a, value: 1"), Refusal: "does not exist"},
		"no value":     {SLS: with("key: a"), Before: "a=1\n", Refusal: "give key and value"},
		"two lines":    {SLS: with(`key: a, value: "1\nb=2"`), Before: "a=1\n", Refusal: "line break"},
		"search only":  {SLS: with("key: a, value: 2, search_only: True"), Before: "a=1\n", Refusal: "search_only"},
	})
}

func TestAccumulated(t *testing.T) {
	node := statetest.New(t, `
one: {file.blockreplace: [name: $DIR/f, marker_start: <1, marker_end: 1>, content: own, append_if_not_found: True]}
two: {file.blockreplace: [name: $DIR/f, marker_start: <2, marker_end: 2>, append_if_not_found: True]}
a: {file.accumulated: [name: first, filename: $DIR/f, text: [a, b], require_in: [file: one]]}
b: {file.accumulated: [name: first, filename: $DIR/f, text: [b, c], require_in: [file: one]]}
held: {file.accumulated: [name: first, filename: $DIR/f, text: held, creates: $DIR/f, require_in: [file: one]]}
d: {file.accumulated: [filename: $DIR/f, text: d, watch_in: [file: two]]}`)
	node.Seed(map[string]string{"f": "0644 "})
	node.Converges()
	want := map[string]string{"f": "0644 <1\nown\na\nb\nc\n1>\n<2\nd\n2>\n"}
	node.ExpectFiles(want)

	node.Job.Mode, node.Job.Only = engine.RepairDrift, func(chunk *sls.Chunk) bool { return chunk.ID == "one" }
	node.Apply()
	node.ExpectFiles(want)

	statetest.New(t, "x: {file.accumulated: [filename: $DIR/f, text: a]}").Refuses("no file state requires")
}

func TestAccumulatedSecretStaysOne(t *testing.T) {
	node := statetest.New(t, `
include: [part]
f: {file.managed: [name: $DIR/f, source: salt://t, template: jinja, mode: 644]}`)
	node.Put("part.sls", "a: {file.accumulated: [filename: $DIR/f, text: {{ pillar.pw | md5 }}, require_in: [file: f]]}")
	node.Put("t", "{{ accumulator.a[0] }}\n")
	node.Job.Pillar.Set("pw", value.NewSecret("q8Zr4vTn2LxW"))
	said := statetest.Describe(node.Converges())
	if hash := strings.TrimSpace(node.Files()["f"][5:]); len(hash) != 32 || strings.Contains(said, hash) {
		t.Errorf("wrote %q, and said %s", hash, said)
	}
}
