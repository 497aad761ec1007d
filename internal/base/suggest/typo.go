package suggest

import (
	"slices"
	"strings"
)

// Typo is a stricter Closest, for a caller that acts on the answer. Beyond letter case and the marks between words,
// it allows one edit, or two in a word of at least seven letters that starts alike.
func Typo(word string, known []string) (string, bool) {
	typed := letters(word)
	if len(typed) < 3 || len(typed) > maxLength {
		return "", false
	}
	best, fewest := "", 3
	for _, candidate := range known {
		meant := letters(candidate)
		edits := distance(typed, meant)
		// Of two that are equally near, prefer the one that the word starts: content means contents, not context.
		cutShort := best != "" && edits == fewest && len(meant) > len(typed) && slices.Equal(meant[:len(typed)], typed)
		if (edits < fewest || cutShort) && (edits < 2 || len(typed) >= 7 && typed[0] == meant[0]) {
			best, fewest = candidate, edits
		}
	}
	return best, best != ""
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func letters(word string) []rune { return []rune(separators.Replace(strings.ToLower(word))) }
