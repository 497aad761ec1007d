// Package suggest finds the known word that a misspelt one was meant to be.
package suggest

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"kmaster/internal/base/diag"
)

// maxLength keeps the quadratic comparison away from text that is no name at all.
const maxLength = 200

// Closest returns the known word nearest to word, if one is near enough to be a typo: at most one edit for
// every three letters, and never more than three. Letter case is ignored, and the first of equals wins.
func Closest(word string, known []string) (string, bool) {
	typed := []rune(strings.ToLower(word))
	if len(typed) == 0 || len(typed) > maxLength {
		return "", false
	}
	allowed := min(len(typed)/3, 3)
	best, found := "", false
	for _, candidate := range known {
		if longer := utf8.RuneCountInString(candidate) - len(typed); longer > allowed || -longer > allowed {
			continue
		}
		if edits := distance(typed, []rune(strings.ToLower(candidate))); edits <= allowed {
			best, found, allowed = candidate, true, edits-1
		}
	}
	return best, found
}

// DidYouMean returns a hint that names the nearest known word, or an empty one if none is near.
func DidYouMean(word string, known []string) diag.Hint {
	if closest, ok := Closest(word, known); ok {
		return diag.Hint(fmt.Sprintf("did you mean %q?", closest))
	}
	return ""
}

// distance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func distance(a, b []rune) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range b {
			replace := previous[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
