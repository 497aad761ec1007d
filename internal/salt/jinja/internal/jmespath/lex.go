package jmespath

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/jinja/internal/py"
)

// The kinds of tokens that are not their own text.
const (
	name       = "a name"
	quotedName = "a quoted name"
	number     = "a number"
	literal    = "a literal"
	end        = "the end"
)

type token struct {
	kind  string
	value py.Value
	at    int
}

var tokenForm = regexp.MustCompile(`^(?s:([A-Za-z_]\w*)|(-?\d+)|("(?:\\.|[^"\\])*")|'((?:\\.|[^'\\])*)'|` + "`((?:\\\\.|[^`\\\\])*)`" +
	`|(\[\]|\[\?|\|\||&&|[<>=!]=|[][.*,:@(){}|&<>!]))`)

func lex(engine py.Engine, expression string) (tokens []token) {
	for rest := expression; ; {
		rest = strings.TrimLeft(rest, " \t\r\n")
		t := token{kind: end, at: len(expression) - len(rest)}
		if rest == "" {
			return append(tokens, t)
		}
		parts := tokenForm.FindStringSubmatch(rest)
		switch {
		case parts == nil:
			t.fail("this is not JMESPath")
		case parts[1] != "":
			t.kind, t.value = name, parts[1]
		case parts[2] != "":
			t.kind, t.value = number, py.Must(strconv.Atoi(parts[2]))
		case parts[3] != "":
			var text string
			if json.Unmarshal([]byte(parts[3]), &text) != nil {
				t.fail("this name is not a JSON string")
			}
			t.kind, t.value = quotedName, text
		case rest[0] == '\'':
			t.kind, t.value = literal, strings.ReplaceAll(parts[4], `\'`, "'")
		case rest[0] == '`':
			t.kind, t.value = literal, t.parseLiteral(engine, strings.ReplaceAll(parts[5], "\\`", "`"))
		default:
			t.kind = parts[6]
		}
		tokens, rest = append(tokens, t), rest[len(parts[0]):]
	}
}

// parseLiteral also takes a text with no quotes, as Python's library does.
func (t token) parseLiteral(engine py.Engine, text string) py.Value {
	v, err := codec.ParseJSONWithin(engine.Meter(), "", []byte(text))
	if err != nil {
		if v, err = codec.ParseJSONWithin(engine.Meter(), "", []byte(`"`+strings.TrimLeft(text, " \t\r\n")+`"`)); err != nil {
			t.fail("this literal is not JSON")
		}
	}
	return v
}

func (t token) fail(cause string) {
	py.Raise("json_query: at column %d of the expression, %s", t.at+1, cause)
}
