package lint

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/preview"
	"kmaster/minion/state"
)

// checkConflicts previews a second run. States that agree then change nothing, and those that conflict change the
// same path again. A state with a condition is left out, as that may prevent the conflict. An edit is not: once the
// other state has rewritten the file, its condition holds again.
func (r *run) checkConflicts(ctx context.Context, previewed preview.Node) {
	var compared []preview.State
	var chunks []*sls.Chunk
	for _, s := range previewed.States {
		if s.Writing != state.OnlyTimes && (s.Edits() || !s.Conditional) {
			compared, chunks = append(compared, s), append(chunks, s.Chunk)
		}
	}
	again := previewed.Next(ctx, r.renderer, chunks)
	writers := map[string][]preview.State{}
	for _, s := range again.States {
		name := path.Clean(s.Chunk.Name)
		for _, entry := range s.Writes {
			if rest, found := strings.CutPrefix(entry.Path, name); !found || rest == "" || rest[0] == '/' { // else a backup
				writers[entry.Path] = append(writers[entry.Path], s)
			}
		}
	}
	reported := map[[2]*sls.Chunk]bool{}
	for _, name := range slices.Sorted(maps.Keys(writers)) {
		all := writers[name]
		owner := all[max(0, slices.IndexFunc(all, func(s preview.State) bool { return !s.Edits() }))].Chunk
		for _, other := range all {
			if pair := [2]*sls.Chunk{owner, other.Chunk}; other.Chunk != owner && !reported[pair] {
				reported[pair] = true
				r.report(conflict(owner, other.Chunk, name))
			}
		}
	}
	r.checkOwners(compared, reported)
}

// checkOwners compares the owners that states give one path, which a preview does not keep.
func (r *run) checkOwners(states []preview.State, reported map[[2]*sls.Chunk]bool) {
	for _, role := range []state.Role{state.User, state.Group} {
		first := map[string]preview.State{}
		for _, s := range states {
			argument, account := s.Argument(role)
			if !s.KeepsOwner || !value.Truth(account) {
				continue
			}
			name := path.Clean(s.Chunk.Name)
			earlier, seen := first[name]
			if !seen {
				first[name] = s
			} else if pair := [2]*sls.Chunk{earlier.Chunk, s.Chunk}; differ(earlier.Value(role), account) && !reported[pair] {
				reported[pair] = true
				f := conflict(earlier.Chunk, s.Chunk, "the "+argument+" of "+name)
				f.Fix = "Give both the same " + argument + ", or leave it out of one."
				r.report(f)
			}
		}
	}
}

// differ is false for a name and a number, which may be the same account.
func differ(a, b value.Value) bool {
	return value.TypeName(a) == value.TypeName(b) && !value.Equal(a, b)
}

func conflict(owner, other *sls.Chunk, what string) Finding {
	f := pathConflict.at(other.Pos, "%s (%s) and %s (%s at %s) undo each other's change of %s on every run",
		other.ID, other.FunctionName(), owner.ID, owner.FunctionName(), owner.Pos, what)
	f.Related = []diag.Pos{owner.Pos}
	return f
}
