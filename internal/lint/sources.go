package lint

import (
	"path"
	"slices"
	"strings"

	"kmaster/internal/diag"
	"kmaster/internal/staging"
	"kmaster/internal/tree"
	"kmaster/internal/value"
)

// checkSources finds the missing sources that staging does not open, such as a script's.
func (r *run) checkSources(staged staging.Node) {
	for _, s := range staged.States {
		argument, source := "source", s.Chunk.Args.Get("source")
		if source == nil && s.Chunk.Module == "cmd" && strings.HasSuffix(s.Chunk.Function, "script") {
			argument = "name"
			source, _, _ = strings.Cut(s.Chunk.Name, " ")
		}
		urls := oneOrMany(source)
		pos := s.Chunk.PosOf(argument)
		reported := slices.ContainsFunc(s.Faults, func(fault diag.Problem) bool { return fault.Pos == pos })
		if len(urls) > 0 && !reported && !slices.ContainsFunc(urls, r.mayExist) {
			r.report(r.about(s, missingSource.at(pos, "source: %s is not in the tree", value.Str(urls[0]))))
		}
	}
}

func (r *run) mayExist(url value.Value) bool {
	return !strings.HasPrefix(value.Str(url), "salt://") || len(r.treeFiles(url)) > 0
}

// treeFiles returns the file that a salt:// URL names, or those in the folder.
func (r *run) treeFiles(url value.Value) []tree.File {
	name, inTree := strings.CutPrefix(strings.TrimSpace(value.Str(url)), "salt://")
	if !inTree {
		return nil
	}
	name, _, _ = strings.Cut(name, "?")
	name = strings.TrimPrefix(path.Clean("/"+name), "/")
	if file, err := r.Tree.States.File(name); err == nil {
		return []tree.File{file}
	}
	below, _ := r.Tree.States.Under(name) // what cannot be listed is no source
	return below
}

func oneOrMany(v value.Value) []value.Value {
	if items, ok := value.AsSequence(v); ok || v == nil {
		return items
	}
	return []value.Value{v}
}
