package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"kmaster/internal/base/diag"
)

// MaxReturn bounds what one node returns for a call, as JSON.
const MaxReturn = 4 << 20

// ErrReturnTooLarge fails a call whose answer is past MaxReturn.
var ErrReturnTooLarge = fmt.Errorf("the answer is past the limit of %d MiB for what a call returns", MaxReturn>>20)

// mapReturn replaces the keys, texts and numbers in valid JSON, and keeps the order of keys. A number that is changed
// becomes a text.
func mapReturn(data json.RawMessage, change func(string) string) json.RawMessage {
	var mapped json.RawMessage
	for len(data) > 0 {
		token := data[:tokenLength(data)]
		data = data[len(token):]
		if text, isScalar := textOfToken(token); isScalar {
			if changed := change(text); changed != text {
				token = jsonText(changed)
			}
		}
		mapped = append(mapped, token...)
	}
	return mapped
}

func startsNumber(first byte) bool { return first == '-' || '0' <= first && first <= '9' }

// tokenLength returns the length of the string or the number with which data starts, or else 1.
func tokenLength(data []byte) int {
	if startsNumber(data[0]) {
		return len(data) - len(bytes.TrimLeft(data, "+-.eE0123456789"))
	}
	for i := 1; data[0] == '"' && i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return 1
}

func textOfToken(token []byte) (text string, isScalar bool) {
	if token[0] == '"' {
		err := json.Unmarshal(token, &text)
		return text, err == nil
	}
	return string(token), startsNumber(token[0])
}

func jsonText(text string) json.RawMessage {
	data, _ := JSON(text, "") // every text has a form
	return data
}

// publicReturn keeps only True, False and None.
func publicReturn(data json.RawMessage) json.RawMessage {
	switch string(data) {
	case "", "true", "false", "null":
		return data
	}
	if text, isScalar := textOfToken(data); isScalar {
		return jsonText(CountLines(text))
	}
	return jsonText("<private>")
}

// MarkCallPrivate marks all in the result of a call that may quote its arguments. The states go, since their names may,
// and what the call returns has them too.
func (n *Node) MarkCallPrivate() {
	n.States, n.Calls = nil, ""
	n.Errors, n.Warnings = slices.Clone(n.Errors), slices.Clone(n.Warnings)
	for _, problems := range []diag.List{n.Errors, n.Warnings} {
		for i := range problems {
			if !plainEnding.MatchString(problems[i].Message) {
				problems[i].PrivateFrom = 1
			}
		}
	}
}
