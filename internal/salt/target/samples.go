package target

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"kmaster/internal/salt/python/fnmatch"
)

// fillers stand for a wildcard. Digits come first, as templates often take a number from a node's name.
var fillers = []string{"1", "2", "0", "x"}

const (
	// maxSamples bounds the texts that are made from one regular expression.
	maxSamples = 64
	// nameCharacters are tried for a class of characters.
	nameCharacters = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_."
)

var (
	globClass = regexp.MustCompile(`\[!?[^!][^\]]*\]`)
	// Go's parser knows none of these. The caller checks each sample against the real expression.
	assertions = regexp.MustCompile(`\(\?<?[=!][^()]*\)|\\Z`)
)

// globSamples returns texts that a glob matches, among them one for each member of each class.
func globSamples(pattern string, fillers []string) []string {
	var parts [][]string
	literal := func(text string) {
		for _, r := range text {
			switch r {
			case '*':
				parts = append(parts, append(slices.Clone(fillers), ""))
			case '?':
				parts = append(parts, []string{"1", "2", "0", "x"})
			default:
				parts = append(parts, []string{string(r)})
			}
		}
	}
	done := 0
	for _, at := range globClass.FindAllStringIndex(pattern, -1) {
		literal(pattern[done:at[0]])
		parts = append(parts, members(func(r rune) bool { return fnmatch.Match(pattern[at[0]:at[1]], string(r)) }))
		done = at[1]
	}
	literal(pattern[done:])
	return joined(parts)
}

func members(has func(rune) bool) []string {
	var found []string
	for _, r := range nameCharacters {
		if has(r) {
			found = append(found, string(r))
		}
	}
	return found
}

// joined returns texts of one option from each part. Each option is in one of them, as far as maxSamples allows.
func joined(parts [][]string) []string {
	count := 1
	for _, options := range parts {
		if len(options) == 0 {
			return nil
		}
		count = max(count, len(options))
	}
	texts := make([]string, min(count, maxSamples))
	for i := range texts {
		var text strings.Builder
		for _, options := range parts {
			text.WriteString(options[i%len(options)])
		}
		texts[i] = text.String()
	}
	return texts
}

// regexpSamples returns texts that a regular expression is likely to match.
func regexpSamples(pattern string, fillers []string) []string {
	re, err := syntax.Parse(assertions.ReplaceAllString(pattern, ""), syntax.Perl)
	if err != nil {
		return nil
	}
	texts := expand(re, fillers)
	if len(texts) > 0 { // only the start is anchored
		for _, filler := range fillers {
			texts = append(texts, texts[0]+filler)
		}
	}
	return texts
}

func expand(re *syntax.Regexp, fillers []string) []string {
	var parts [][]string
	for _, sub := range re.Sub {
		parts = append(parts, expand(sub, fillers))
	}
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return []string{strings.ToLower(string(re.Rune))}
		}
		return []string{string(re.Rune)}
	case syntax.OpCharClass:
		return members(func(r rune) bool {
			at, found := slices.BinarySearch(re.Rune, r) // they are the ends of ranges
			return found || at%2 == 1
		})
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return fillers
	case syntax.OpAlternate:
		return slices.Concat(parts...)
	case syntax.OpStar, syntax.OpQuest:
		return append(slices.Clone(parts[0]), "")
	case syntax.OpRepeat:
		return joined(slices.Repeat(parts, max(re.Min, 1)))
	default:
		return joined(parts)
	}
}
