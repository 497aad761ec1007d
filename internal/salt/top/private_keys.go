package top

import (
	"path"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/tree"
)

// maxKeyMatches bounds the work of comparing the patterns under private_keys with the files of a tree.
const maxKeyMatches = 10_000_000

// KeyRule says which nodes may fetch some state files.
type KeyRule struct {
	Pattern string // a file, a folder or a glob, as after salt://
	Target  *target.Expr
	Pos     diag.Pos
}

func (rd *reader) privateKeys(section codec.YAMLNode) (rules []KeyRule) {
	for _, entry := range rd.mapping(section, "private_keys") {
		if pattern, ok := rd.filled(entry.Key, entry.Line, "the path of a private key"); ok {
			pattern = path.Clean(strings.TrimLeft(strings.TrimPrefix(pattern, "salt://"), "/"))
			rules = append(rules, KeyRule{pattern, rd.trustedTarget(entry), rd.source.Pos(entry.Line)})
		}
	}
	return rules
}

// KeyFiles returns the rules under private_keys by the path of each state file that they name. A node must match all of
// a file's. A rule that names no file is an error, as the file that was meant would go to every node.
func (s Settings) KeyFiles(states tree.Files) (map[string][]KeyRule, error) {
	if len(s.PrivateKeys) == 0 {
		return nil, nil
	}
	files, err := states.Under("")
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	named, work := map[string][]KeyRule{}, 0
	for _, rule := range s.PrivateKeys {
		matched, tried := rule.among(paths)
		work += tried
		if work > maxKeyMatches {
			return nil, diag.At(rule.Pos, "private_keys is past the limit of %d comparisons with files; start its globs with a folder", maxKeyMatches)
		}
		if len(matched) == 0 {
			if ignored, _ := rule.among(tree.Ignored(states)); len(ignored) > 0 {
				return nil, diag.At(rule.Pos, "private_keys: %w", tree.IgnoredError(ignored[0]))
			}
			return nil, diag.At(rule.Pos, "private_keys: no state file matches %.200q; give its path as after salt://%s", rule.Pattern, suggest.DidYouMean(rule.Pattern, paths))
		}
		for _, name := range matched {
			named[name] = append(named[name], rule)
		}
	}
	return named, nil
}

// among returns those of the sorted paths that the rule names, and how many it has looked at.
func (r KeyRule) among(paths []string) (matched []string, tried int) {
	fixed, below := r.Pattern, r.Pattern+"/*"
	if at := strings.IndexAny(fixed, "*?["); at >= 0 {
		fixed = fixed[:at]
	}
	from, _ := slices.BinarySearch(paths, fixed)
	for _, name := range paths[from:] {
		if !strings.HasPrefix(name, fixed) {
			break
		}
		tried++
		if name == r.Pattern || fnmatch.Match(r.Pattern, name) || fnmatch.Match(below, name) {
			matched = append(matched, name)
		}
	}
	return matched, tried
}
