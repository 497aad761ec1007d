package arguments_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
)

func read(words ...string) string {
	positional, keywords := arguments.FromWords(words)
	return value.Str(value.NewList(positional...)) + " " + value.Str(keywords)
}

// Each line of words.jsonl has a word, and the arguments and keywords that Salt 3007.8's parse_input made of it.
func TestWordsAreReadAsInSalt(t *testing.T) {
	data, err := os.ReadFile("testdata/words.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		var row [3]string
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		want := row[1] + " " + row[2]
		if got := read(row[0]); got != want {
			t.Errorf("%q is read as %s, and by Salt as %s", row[0], got, want)
		}
		if shown := arguments.ToWords(arguments.FromWords(row[:1])); read(shown...) != read(row[0]) {
			t.Errorf("%q is shown as %q", row[0], shown)
		}
	}
}

func TestACommentDoesNotMakeAMappingOfACommand(t *testing.T) {
	if got := read("echo a: b # c"); got != "['echo a: b # c'] {}" {
		t.Error(got)
	}
}
