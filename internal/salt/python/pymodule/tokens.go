package pymodule

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// token is a name, a number, a quoted text or one other character.
type token struct {
	text   string // of a quoted text, what is between the quotes
	quoted bool
	line   int
}

func (t token) is(text string) bool { return !t.quoted && t.text == text }

func (t token) isName() bool {
	first, _ := utf8.DecodeRuneInString(t.text)
	return !t.quoted && (first == '_' || unicode.IsLetter(first))
}

// statement is one of Python's logical lines.
type statement struct {
	indent int
	tokens []token
}

// at returns the token at a position, or an empty one.
func (s statement) at(i int) token {
	if i < 0 || i >= len(s.tokens) {
		return token{}
	}
	return s.tokens[i]
}

// split returns the statements of a source. whole is false if a quote or a bracket is left open.
func split(source string) (statements []statement, whole bool) {
	var current statement
	line, lineStart, depth := 1, 0, 0
	add := func(at int, t token) {
		if len(current.tokens) == 0 {
			current.indent = widthOf(source[lineStart:at])
		}
		current.tokens = append(current.tokens, t)
	}
	end := func() {
		if len(current.tokens) > 0 {
			statements, current = append(statements, current), statement{}
		}
	}
	for at := 0; at < len(source); {
		rest := source[at:]
		c, size := utf8.DecodeRuneInString(rest)
		switch {
		case c == '\n':
			line, lineStart = line+1, at+1
			if depth == 0 {
				end()
			}
		case strings.HasPrefix(rest, "\\\n"):
			line, size = line+1, 2
		case c == '#':
			comment, _, _ := strings.Cut(rest, "\n")
			size = len(comment)
		case c == '"' || c == '\'':
			var text string
			if text, size = quotedAt(rest); size == 0 {
				return statements, false
			}
			add(at, token{text, true, line})
			line += strings.Count(text, "\n")
		case isInName(c):
			size = len(rest) - len(strings.TrimLeftFunc(rest, isInName))
			if !isQuotePrefix(rest[:size], rest[size:]) {
				add(at, token{rest[:size], false, line})
			} else if len(current.tokens) == 0 {
				add(at, token{"", true, line})
			}
		case !unicode.IsSpace(c):
			depth = max(0, depth+nesting(rest[:size]))
			add(at, token{rest[:size], false, line})
		}
		at += size
	}
	end()
	return statements, depth == 0
}

func isInName(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) }

// isQuotePrefix reports whether a word is the r or b of a quoted text that follows.
func isQuotePrefix(word, rest string) bool {
	return len(word) <= 2 && strings.Trim(word, "rbufRBUF") == "" && rest != "" && (rest[0] == '"' || rest[0] == '\'')
}

// nesting is 1 for an opening bracket, and -1 for a closing one.
func nesting(text string) int {
	switch text {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

func widthOf(indentation string) int {
	const tab = 8
	return len(indentation) + (tab-1)*strings.Count(indentation, "\t")
}

// quotedAt reads the quoted text at the start of source. Its size is 0 if it has no end.
func quotedAt(source string) (text string, size int) {
	quote := source[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(source, triple) {
		quote = triple
	}
	for at := len(quote); at < len(source); at++ {
		switch {
		case source[at] == '\\':
			at++
		case strings.HasPrefix(source[at:], quote):
			return source[len(quote):at], at + len(quote)
		case source[at] == '\n' && len(quote) == 1:
			return "", 0
		}
	}
	return "", 0
}

// commaSeparated splits the tokens that follow an opening bracket, up to the closing one, at their outermost commas.
func commaSeparated(tokens []token) (parts []statement) {
	depth, start := 0, 0
	for i, t := range tokens {
		if !t.quoted {
			depth += nesting(t.text)
		}
		if depth < 0 || depth == 0 && t.is(",") {
			if i > start {
				parts = append(parts, statement{tokens: tokens[start:i]})
			}
			start = i + 1
		}
		if depth < 0 {
			break
		}
	}
	return parts
}
