// Package matrix is the `matrix` command: which bundles each role gets on each provider, and whether they would run.
package matrix

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/top"
	"kmaster/minion/preview"
)

// table is the matrix. A bundle is an SLS name that the top file gives to at least one profile.
type table struct {
	top.Matrix
	bundles  []string   // sorted
	profiles []*profile // by provider, then by role
	fleet    *liveFleet // nil unless it was asked for
}

// compute compiles and previews every profile.
func compute(ctx context.Context, compiler offline.Compiler) (*table, error) {
	t := &table{Matrix: compiler.Matrix}
	policies := preview.ReadPolicies(compiler.Tree, compiler.Cache)
	var work sync.WaitGroup
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	for _, provider := range t.Providers {
		for _, role := range t.Roles {
			p := &profile{Profile: offline.Profile{Role: role, Provider: provider}}
			t.profiles = append(t.profiles, p)
			slots <- struct{}{}
			work.Go(func() {
				p.build(ctx, compiler, policies)
				<-slots
			})
		}
	}
	work.Wait()
	names := map[string]bool{}
	for _, p := range t.profiles {
		for name := range p.selected {
			names[name] = true
		}
	}
	t.bundles = slices.Sorted(maps.Keys(names))
	return t, ctx.Err()
}

// withoutErrors returns the table as it would be if no bundle were broken.
func (t *table) withoutErrors() *table {
	result := &table{Matrix: t.Matrix, bundles: t.bundles}
	for _, p := range t.profiles {
		clean := *p
		clean.problems = nil
		result.profiles = append(result.profiles, &clean)
	}
	return result
}

func (t *table) profilesOf(provider int) []*profile {
	return t.profiles[provider*len(t.Roles):][:len(t.Roles)]
}

// cellEntry is one role in a cell.
type cellEntry struct {
	*profile
	included bool // only an include brings the bundle
	problems diag.List
}

func (s cellEntry) mark() string {
	mark := s.Role.Label
	switch {
	case len(s.selectErrors) > 0:
		return mark + "?"
	case s.included:
		mark = "(" + mark + ")"
	}
	if len(s.problems) > 0 {
		mark += "!"
	}
	return mark
}

// cell is one bundle on one provider: the roles that get it, or of which that is not known.
type cell []cellEntry

func (t *table) cell(bundle string, provider int) cell {
	var entries cell
	for _, p := range t.profilesOf(provider) {
		switch {
		case len(p.selectErrors) > 0:
			entries = append(entries, cellEntry{profile: p, problems: p.selectErrors})
		case len(p.selected[bundle]) > 0:
			entries = append(entries, cellEntry{profile: p, problems: p.problems[bundle]})
		case len(p.states[bundle]) > 0:
			entries = append(entries, cellEntry{profile: p, included: true, problems: p.problems[bundle]})
		}
	}
	return entries
}

func (c cell) marks() string {
	marks := make([]string, len(c))
	for i, entry := range c {
		marks[i] = entry.mark()
	}
	return strings.Join(marks, " ")
}

func (c cell) broken() bool {
	return slices.ContainsFunc(c, func(s cellEntry) bool { return len(s.problems) > 0 })
}

// legend explains the marks that the table has, as pairs of a mark and its meaning.
func (t *table) legend() [][2]string {
	var legend [][2]string
	for _, role := range t.Roles {
		legend = append(legend, [2]string{role.Label, role.Name})
	}
	var included, broken, unknown bool
	for _, p := range t.profiles {
		unknown, broken = unknown || len(p.selectErrors) > 0, broken || len(p.problems) > 0
		included = included || slices.ContainsFunc(t.bundles, func(name string) bool {
			return len(p.selected[name]) == 0 && len(p.states[name]) > 0
		})
	}
	if included {
		legend = append(legend, [2]string{"( )", "only through an include"})
	}
	if broken {
		legend = append(legend, [2]string{"!", "broken"})
	}
	if unknown {
		legend = append(legend, [2]string{"?", "not known: the pillar or the top file is broken"})
	}
	return legend
}

func appendNew[S ~[]T, T comparable](list S, items ...T) S {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
