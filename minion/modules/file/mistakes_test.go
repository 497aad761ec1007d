package file_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestMistakesFailByName(t *testing.T) {
	for arguments, want := range map[string]string{
		"unless: ''":            "unless: the command is empty",
		"onlyif: ['true', ' ']": "onlyif: the command is empty",
		"creates: []":           "creates: the list is empty",
		"content: x":            "did you mean contents?",
		"src: salt://t":         "did you mean source?",
		"file_mode: 600":        "did you mean mode?",
		"template: jinja, contents: '{{ \"{{ nope }}\" }}'": "the contents of /",
	} {
		statetest.New(t, "x: {file.managed: [name: $DIR/f, "+arguments+"]}").Refuses(want)
	}
}

func TestATemplateMayReadAMisnamedArgument(t *testing.T) {
	node := statetest.New(t, "x: {file.managed: [name: $DIR/f, source: salt://t, template: jinja, src: a, file_mode: b, creates: null]}")
	node.Put("t", "{{ src }}{{ file_mode }}\n")
	node.Converges()
	node.ExpectFiles(map[string]string{"f": "0644 ab\n"})
}
