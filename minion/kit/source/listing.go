package source

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// listed is one line of a file of checksums.
type listed struct {
	sum  digest
	name string
}

// tagged matches the form of BSD and OpenSSL: SHA256 (name) = HEX.
var tagged = regexp.MustCompile(`^[\w/-]+ ?\((.*)\) ?= ?([[:xdigit:]]+)$`)

func parseListing(text string) (lines []listed) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		// sha256sum starts a line with a backslash if it has escaped the name.
		line, escaped := strings.CutPrefix(strings.TrimSpace(line), `\`)
		if escaped {
			line = strings.ReplaceAll(line, `\\`, `\`)
		}
		if parts := tagged.FindStringSubmatch(line); parts != nil {
			line = parts[2] + " " + parts[1]
		}
		for word := range strings.FieldsSeq(line) {
			if sum, ok := parseDigest(word); ok {
				name := strings.Trim(strings.Replace(line, word, "", 1), " \t*:=")
				lines = append(lines, listed{sum, name})
				break
			}
		}
	}
	return lines
}

// parts splits a path or a URL at its slashes, with its escapes undone.
func parts(name string) []string {
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	return strings.Split(path.Clean(name), "/")
}

// matchScore counts the last parts that two paths share, twice, and one more if they are all of the listed one.
func matchScore(listed, wanted []string) int {
	n := 0
	for n < min(len(listed), len(wanted)) && listed[len(listed)-1-n] == wanted[len(wanted)-1-n] {
		n++
	}
	if n == len(listed) {
		return 2*n + 1
	}
	return 2 * n
}

// findDigest picks the checksum for the first of the names that a listing has, or takes the only one there is.
func findDigest(listing string, names ...string) (digest, bool) {
	lines := parseListing(listing)
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "" }) {
		var best digest
		most, wanted := 0, parts(name)
		for _, line := range lines {
			// A line may have other columns, such as the size.
			for i, candidate := range append([]string{line.name}, strings.Fields(line.name)...) {
				score := matchScore(parts(candidate), wanted)
				if i == 0 {
					score *= 4
				}
				if score > most {
					best, most = line.sum, score
				}
			}
		}
		if most > 0 {
			return best, true
		}
	}
	if len(lines) == 1 {
		return lines[0].sum, true
	}
	return digest{}, false
}
