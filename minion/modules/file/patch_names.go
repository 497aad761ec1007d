package file

import (
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	patchHeader = regexp.MustCompile(`(?m)^[ \t]*(?:---|\+\+\+|\*\*\*|Index:|diff --git|(rename|copy) (?:from|to))[ \t]+(.*?)\r?$`)
	quotedName  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// patchedNames returns every path that a patch may be about. A line that only looks like a header does no harm.
func patchedNames(text string, strip int) []string {
	found := map[string]bool{}
	for _, header := range patchHeader.FindAllStringSubmatch(text, -1) {
		beforeTab, _, _ := strings.Cut(header[2], "\t")
		candidates := append(strings.Fields(beforeTab), strings.TrimSpace(beforeTab))
		for _, quoted := range quotedName.FindAllString(header[2], -1) {
			if name, err := strconv.Unquote(quoted); err == nil {
				candidates = append(candidates, name)
			}
		}
		for _, name := range candidates {
			if header[1] != "" {
				name = "a/" + name // git leaves its prefix out of these lines
			}
			if name = stripped(name, strip); filepath.IsLocal(name) && !strings.ContainsRune(name, 0) {
				found[path.Clean(name)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// stripped drops the first parts of a path, and counts a run of slashes as one.
func stripped(name string, parts int) string {
	for ; parts > 0 && name != ""; parts-- {
		_, name, _ = strings.Cut(name, "/")
		name = strings.TrimLeft(name, "/")
	}
	return name
}
