package matrix

import (
	"path"
	"slices"
	"strings"

	"kmaster/internal/sls"
	"kmaster/internal/staging"
)

var (
	conditions = []string{"onlyif", "unless", "creates", "onfail", "onfail_any", "onfail_all", "onchanges", "onchanges_any", "prereq"}
	edits      = []string{"file.replace", "file.line", "file.comment", "file.uncomment", "file.blockreplace"}
)

// failing returns the states that would fail on any node, and not just because they are staged.
func failing(node staging.Node) map[*sls.Chunk]bool {
	fails := map[*sls.Chunk]bool{}
	whole := map[string]bool{} // the files of which a node has no more than was staged
	for _, s := range node.States {
		fails[s.Chunk] = s.Fault != nil && !excused(s, whole)
		for _, entry := range s.Writes {
			if writesWhole(s.Chunk) && entry.Size > 0 && s.Chunk.Args.Get("replace") != false {
				whole[entry.Path] = true
			}
		}
	}
	return fails
}

// excused reports whether a faulty state lacks only a node or a download, edits text that only a node has, or is
// there to fail when its condition holds.
func excused(s staging.State, whole map[string]bool) bool {
	ownFault := s.Supported && s.Fault.Pos == s.Chunk.Pos // rather than an argument's
	return s.NeedsNode || strings.HasSuffix(s.Fault.Message, "is not downloaded offline") ||
		ownFault && slices.Contains(edits, s.Chunk.FunctionName()) && !whole[path.Clean(s.Chunk.Name)] ||
		ownFault && s.Chunk.Module == "test" && isConditional(s.Chunk)
}

func isConditional(chunk *sls.Chunk) bool {
	return slices.ContainsFunc(conditions, func(arg string) bool { return chunk.Args.Has(arg) })
}

func writesWhole(chunk *sls.Chunk) bool {
	return slices.Contains([]string{"file.managed", "file.recurse", "file.serialize"}, chunk.FunctionName())
}
