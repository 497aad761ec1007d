// Package top reads top files, which say what each node gets: Salt's top.sls, and top.sls.yaml with our settings.
package top

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// Entry is one target of a top file.
type Entry struct {
	Target        *target.Expr
	Pos           diag.Pos
	Names         []Name
	IgnoreMissing bool // in a pillar top file

	order int
}

// Name is an SLS name or a glob of them, where a top file lists it.
type Name struct {
	SLS string
	Pos diag.Pos
}

// Select returns the SLS names that the tree's top file gives a node, once each.
func Select(ctx context.Context, t *tree.Tree, grains, pillar *value.Dict, cache *render.Cache) ([]string, error) {
	entries, err := Matching(ctx, t, render.Node{Grains: grains, Pillar: pillar}, cache)
	names := []string{}
	seen := map[string]bool{}
	for _, entry := range entries {
		for _, name := range entry.Names {
			if !seen[name.SLS] {
				seen[name.SLS] = true
				names = append(names, name.SLS)
			}
		}
	}
	return names, err
}

// Matching returns the entries of the tree's top file that select a node, in order.
func Matching(ctx context.Context, t *tree.Tree, node render.Node, cache *render.Cache) ([]Entry, error) {
	entries, err := Entries(ctx, t, node, cache)
	if err != nil {
		return nil, err
	}
	return matching(budget.From(ctx), entries, node)
}

// Entries returns every entry of the tree's top file, as it is rendered for a node. They must not be changed.
func Entries(ctx context.Context, t *tree.Tree, node render.Node, cache *render.Cache) ([]Entry, error) {
	cache = cache.For(ctx)
	settings, err := ReadSettings(t, cache)
	if err != nil {
		return nil, err
	}
	if len(settings.entries) > 0 {
		return settings.entries, nil
	}
	file, err := t.States.File(tree.TopName)
	if errors.Is(err, fs.ErrNotExist) {
		if t.TopYAML != nil {
			return nil, nil
		}
		return nil, errors.New("the tree has no top file: add top.sls.yaml beside the states or top.sls among them, or name the SLS files to use")
	}
	if err != nil {
		return nil, err
	}
	node.Host = nil
	return renderTop(ctx, render.New(t.States, node, cache), file, reader{groups: settings.Groups}, cache)
}

// MatchingPillar is Matching for the pillar's top file. r renders the pillar's files.
func MatchingPillar(ctx context.Context, t *tree.Tree, r *render.Renderer, file tree.File, cache *render.Cache) ([]Entry, error) {
	entries, err := PillarEntries(ctx, t, r, file, cache)
	if err != nil {
		return nil, err
	}
	return matching(budget.From(ctx), entries, r.Node())
}

// PillarEntries is Entries for the pillar's top file.
func PillarEntries(ctx context.Context, t *tree.Tree, r *render.Renderer, file tree.File, cache *render.Cache) ([]Entry, error) {
	settings, err := ReadSettings(t, cache)
	if err != nil {
		return nil, err
	}
	return renderTop(ctx, r, file, reader{groups: settings.Groups, pillar: true}, cache)
}

type renderedKey struct {
	source render.SourceKey
	pillar bool
}

func renderTop(ctx context.Context, r *render.Renderer, file tree.File, rd reader, cache *render.Cache) ([]Entry, error) {
	source, err := r.SLS(ctx, "", file, nil)
	if err != nil {
		return nil, err
	}
	rd.source = source
	if source.Sensitive {
		cache = nil
	}
	return render.Memo(cache, renderedKey{source.Key(), rd.pillar}, len(source.Text), func() ([]Entry, error) {
		root, err := rd.parse()
		if err != nil {
			return nil, err
		}
		var entries []Entry
		for _, section := range rd.mapping(root, "a top file") {
			switch section.Key {
			case "base":
				entries = rd.entries(section)
			case "include":
				rd.fail(section.Line, "include is not supported in a top file; use the Jinja tag of that name")
			default:
				rd.fail(section.Line, "%w", diag.OtherEnvironment(value.Str(section.Key)))
			}
		}
		slices.SortStableFunc(entries, func(a, b Entry) int { return a.order - b.order })
		return entries, rd.problems.Err()
	})
}

func matching(meter *budget.Meter, entries []Entry, node render.Node) ([]Entry, error) {
	var found []Entry
	defer meter.Return()()
	for _, entry := range entries {
		meter.At(entry.Pos)
		ok, err := entry.Target.Match(target.Node{ID: node.ID(), Grains: node.Grains, Pillar: node.Pillar, Meter: meter})
		if err != nil {
			return nil, diag.At(entry.Pos, "%v", err)
		}
		if ok {
			found = append(found, entry)
		}
	}
	return found, nil
}
