package codec

import (
	"bytes"
	"strings"
)

// maxPadding bounds the spaces that indentFlow adds.
const maxPadding = 64 << 20

// indentFlow indents the continuation lines of {...} and [...] past the block that holds them, which changes
// neither values nor line numbers. Salt takes such lines at any indentation, and `key: {{ data|yaml }}` relies on it,
// but our parser refuses a colon that stands left of the block.
func indentFlow(data []byte) []byte {
	s := flowScanner{data: data, parent: -1}
	for s.at < len(data) {
		s.line()
	}
	return append(s.out, data[s.copied:]...)
}

type flowScanner struct {
	data, out  []byte
	at, copied int
	parent     int  // the column of the latest key or dash
	inScalar   bool // lines right of parent continue a scalar
}

// peek returns the byte at an offset. The end reads as a line break.
func (s *flowScanner) peek(offset int) byte {
	if s.at+offset >= len(s.data) {
		return '\n'
	}
	return s.data[s.at+offset]
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

func (s *flowScanner) skipSpaces() {
	for isBlank(s.peek(0)) && s.peek(0) != '\n' {
		s.at++
	}
}

func (s *flowScanner) skipUntil(stops string) {
	for strings.IndexByte(stops, s.peek(0)) < 0 {
		s.at++
	}
}

func (s *flowScanner) atIndicator(marks string) bool {
	return strings.IndexByte(marks, s.peek(0)) >= 0 && isBlank(s.peek(1))
}

// line passes one line of block context, and any flow collection or quoted text that starts on it.
func (s *flowScanner) line() {
	start := s.at
	s.skipSpaces()
	if s.peek(0) != '\n' && s.at-start <= s.parent {
		s.inScalar = false
	}
	if s.at == start && bytes.HasPrefix(s.data[s.at:], []byte("---")) && isBlank(s.peek(3)) {
		s.at += 3
		s.skipSpaces()
	}
	for !s.inScalar && s.peek(0) != '\n' && s.peek(0) != '#' {
		column := s.at - start
		if !s.atIndicator("-?:") {
			s.node()
			if !s.atIndicator(":") {
				break
			}
		}
		s.parent = column
		s.at++
		s.skipSpaces()
	}
	s.skipUntil("\n")
	s.at++
}

// node passes a key or a value in block context.
func (s *flowScanner) node() {
	for s.peek(0) == '&' || s.peek(0) == '!' {
		s.skipUntil(" \t\r\n")
		s.skipSpaces()
	}
	switch s.peek(0) {
	case '\n', '#':
	case '|', '>':
		s.inScalar = true
	case '\'', '"':
		s.quoted(false)
	case '[', '{':
		s.flow()
	default:
		for s.peek(0) != '\n' && !s.atIndicator(":") && (!isBlank(s.peek(0)) || s.peek(1) != '#') {
			s.at++
		}
		s.inScalar = !s.atIndicator(":")
	}
	s.skipSpaces()
}

func (s *flowScanner) quoted(inFlow bool) {
	quote, escaped := s.peek(0), false
	for s.at++; s.at < len(s.data); s.at++ {
		c := s.peek(0)
		if c == '\n' && inFlow {
			s.indentNextLine()
		}
		if c == quote && !escaped && (c == '"' || s.peek(1) != c) {
			s.at++
			return
		}
		escaped = !escaped && (quote == '"' && c == '\\' || c == quote)
	}
}

func (s *flowScanner) flow() {
	depth, inPlain := 0, false
	for s.at < len(s.data) {
		switch c := s.peek(0); {
		case c == '\n':
			s.indentNextLine()
		case c == '[' || c == '{':
			depth, inPlain = depth+1, false
		case c == ']' || c == '}':
			depth, inPlain = depth-1, false
		case c == ',', s.atIndicator(":"), !inPlain && (c == ':' || c == '?'):
			inPlain = false
		case c == '#' && (!inPlain || isBlank(s.peek(-1))):
			s.skipUntil("\n")
			inPlain = false
			continue
		case !inPlain && (c == '&' || c == '!'):
			s.skipUntil(" \t\r\n,]}")
			continue
		case !inPlain && (c == '\'' || c == '"'):
			s.quoted(true)
			continue
		case !isBlank(c):
			inPlain = true
		}
		s.at++
		if depth == 0 {
			return
		}
	}
}

func (s *flowScanner) indentNextLine() {
	if len(s.out)-s.copied > maxPadding {
		return
	}
	s.out = append(s.out, s.data[s.copied:s.at+1]...)
	s.out = append(s.out, bytes.Repeat([]byte(" "), s.parent+1)...)
	s.copied = s.at + 1
}
