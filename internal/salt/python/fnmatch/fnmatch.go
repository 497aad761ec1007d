// Package fnmatch matches text against the shell patterns of Python's fnmatch, where * also matches a slash.
package fnmatch

import (
	"strings"
	"unicode/utf8"
)

// IsPattern reports whether pattern can match anything other than its own text.
func IsPattern(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// Match reports whether the whole of text matches pattern. Case matters.
func Match(pattern, text string) bool { return MatchWhile(func() {}, pattern, text) }

// MatchWhile is Match that calls check as it goes, since a long pattern on a long text takes very long.
func MatchWhile(check func(), pattern, text string) bool {
	var afterStar, retryText string
	starSeen := false
	for pattern != "" || text != "" {
		check()
		if strings.HasPrefix(pattern, "*") {
			pattern = pattern[1:]
			afterStar, retryText, starSeen = pattern, text, true
			continue
		}
		if pattern != "" && text != "" {
			r, size := utf8.DecodeRuneInString(text)
			if rest, ok := matchOne(pattern, r); ok {
				pattern, text = rest, text[size:]
				continue
			}
		}
		if !starSeen || retryText == "" {
			return false
		}
		_, size := utf8.DecodeRuneInString(retryText)
		retryText = retryText[size:]
		pattern, text = afterStar, retryText
	}
	return true
}

// matchOne matches r against the first element of pattern and returns the pattern after it.
func matchOne(pattern string, r rune) (string, bool) {
	if pattern[0] == '[' {
		body, negated := strings.CutPrefix(pattern[1:], "!")
		// A ] straight after the opening is a member. With no closing one, the [ is literal.
		if end := strings.IndexByte(body[min(1, len(body)):], ']') + 1; end > 0 {
			return body[end+1:], inClass([]rune(body[:end]), r) != negated
		}
	}
	want, size := utf8.DecodeRuneInString(pattern)
	return pattern[size:], want == '?' || want == r
}

func inClass(class []rune, r rune) bool {
	for i := 0; i < len(class); i++ {
		low, high := class[i], class[i]
		if i+2 < len(class) && class[i+1] == '-' {
			high = class[i+2]
			i += 2
		}
		if low <= r && r <= high {
			return true
		}
	}
	return false
}
