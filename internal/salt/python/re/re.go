// Package re runs regular expressions written for Python's re module, with a limit on matching time.
package re

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"kmaster/internal/base/diag"

	"github.com/dlclark/regexp2/v2"
)

// matchLimit bounds one search, since backtracking can take exponential time.
const matchLimit = 2 * time.Second

// PatternCost bounds the memory that compiling takes for each byte of a pattern.
const PatternCost = 1 << 10

// The library's own error quotes the text, which may be a secret.
var errTooSlow = diag.Errorf(diag.PastLimit, "", "a regular expression is past the backtracking limit (%v for a match)", matchLimit)

// Flags have the values of Python's constants.
type Flags int

// The flags re.I, re.M, re.S and re.X.
const (
	IgnoreCase Flags = 2
	Multiline  Flags = 8
	DotAll     Flags = 16
	Verbose    Flags = 64
)

// Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	anywhere *regexp2.Regexp
	atStart  func() (*regexp2.Regexp, error)
	// notEmpty matches exactly where the search starts, and at least one character.
	notEmpty func() (*regexp2.Regexp, error)
	groups   int
	names    map[string]int
	// stopped, if set, tells why no further search may start.
	stopped func() error
}

// CompileContext is Compile for a pattern whose searches fail once ctx has ended. One that has begun runs on to matchLimit.
func CompileContext(ctx context.Context, pattern string, flags Flags) (*Regexp, error) {
	re, err := Compile(pattern, flags)
	if err == nil {
		re.stopped = func() error { return context.Cause(ctx) }
	}
	return re, err
}

func (re *Regexp) mayStart() error {
	if re.stopped == nil {
		return nil
	}
	return re.stopped()
}

// Compile is re.compile.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	t, err := translate(pattern, flags)
	if err != nil {
		return nil, fmt.Errorf("bad regular expression %q: %w", pattern, err)
	}
	anywhere, err := compile(t.out.String(), t.flags)
	if err != nil {
		return nil, fmt.Errorf("bad regular expression %q: %w", pattern, err)
	}
	between := func(before, after string) func() (*regexp2.Regexp, error) {
		return sync.OnceValues(func() (*regexp2.Regexp, error) { return compile(before+"(?:"+t.out.String()+")"+after, t.flags) })
	}
	return &Regexp{anywhere: anywhere, atStart: between(`\A`, ""), notEmpty: between(`\G`, `(?!\G)`), groups: t.groups, names: t.names}, nil
}

func compile(pattern string, flags Flags) (*regexp2.Regexp, error) {
	options := regexp2.None
	if flags&IgnoreCase != 0 {
		options |= regexp2.IgnoreCase
	}
	if flags&Multiline != 0 {
		options |= regexp2.Multiline
	}
	if flags&DotAll != 0 {
		options |= regexp2.Singleline
	}
	re, err := regexp2.Compile(pattern, options)
	if err != nil {
		cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "error parsing regexp: "), " in `")
		return nil, errors.New(cause)
	}
	re.MatchTimeout = matchLimit
	return re, nil
}

// Match is a successful match. Start and End are byte offsets into the text.
type Match struct {
	Start, End int

	text  string
	found *regexp2.Match
}

// Groups returns the number of capturing groups.
func (m *Match) Groups() int { return m.found.GroupCount() - 1 }

// Group returns the text of a group, and false if the group took no part. Group 0 is the whole match.
func (m *Match) Group(number int) (string, bool) {
	group := m.found.GroupByNumber(number)
	if group == nil || len(group.Captures) == 0 {
		return "", false
	}
	start, length := group.ByteRange()
	return m.text[start : start+length], true
}

func (re *Regexp) find(form *regexp2.Regexp, text string) (*Match, error) {
	if err := re.mayStart(); err != nil {
		return nil, err
	}
	found, err := form.FindStringMatch(text)
	if err != nil {
		return nil, errTooSlow
	}
	if found == nil {
		return nil, nil
	}
	start, length := found.ByteRange()
	return &Match{Start: start, End: start + length, text: text, found: found}, nil
}

// Search returns the first match anywhere in text, or nil.
func (re *Regexp) Search(text string) (*Match, error) { return re.find(re.anywhere, text) }

// Match returns the match at the start of text, or nil.
func (re *Regexp) Match(text string) (*Match, error) {
	atStart, err := re.atStart()
	if err != nil {
		return nil, err
	}
	return re.find(atStart, text)
}

// Escape is re.escape.
func Escape(text string) string {
	var out strings.Builder
	for i := range len(text) {
		if strings.IndexByte("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", text[i]) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(text[i])
	}
	return out.String()
}
