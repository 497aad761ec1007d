package archive

import (
	"fmt"
	"regexp"
	"strings"
)

// globPart matches a set in brackets, an escaped character, or any other.
var globPart = regexp.MustCompile(`(?s)\[[!^]?\]?(?:\[:\w+:\]|[^\]])*\]|\\.|.`)

// exclusion translates a pattern of GNU tar's --exclude. It may begin after any slash, its wildcards match slashes too,
// and what it matches is left out with all below it.
func exclusion(glob string) (*regexp.Regexp, error) {
	translated := globPart.ReplaceAllStringFunc(glob, func(part string) string {
		switch {
		case part == "*":
			return ".*"
		case part == "?":
			return "."
		case strings.HasPrefix(part, "[!"):
			return "[^" + part[2:]
		case len(part) > 1 && part[0] == '[':
			return part
		case len(part) > 1 && part[0] == '\\':
			part = part[1:]
		}
		return regexp.QuoteMeta(part)
	})
	pattern, err := regexp.Compile(`(?s)(?:^|/)` + translated + `(?:/|$)`)
	if err != nil {
		return nil, fmt.Errorf("--exclude: %q is not a valid pattern", glob)
	}
	return pattern, nil
}
