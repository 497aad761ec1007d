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

// compute compiles and stages every profile.
func compute(ctx context.Context, compiler offline.Compiler, stage preview.Func) (*table, error) {
	t := &table{Matrix: compiler.Fleet}
	stage = stage.WithPolicies(compiler.Tree, compiler.Cache)
	var work sync.WaitGroup
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	for _, provider := range t.Providers {
		for _, role := range t.Roles {
			p := &profile{Profile: offline.Profile{Role: role, Provider: provider}}
			t.profiles = append(t.profiles, p)
			slots <- struct{}{}
			work.Go(func() {
				p.build(ctx, compiler, stage)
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

// sound returns the table as it would be if no bundle were broken.
func (t *table) sound() *table {
	sound := &table{Matrix: t.Matrix, bundles: t.bundles}
	for _, p := range t.profiles {
		mended := *p
		mended.problems = nil
		sound.profiles = append(sound.profiles, &mended)
	}
	return sound
}

func (t *table) profilesOf(provider int) []*profile {
	return t.profiles[provider*len(t.Roles):][:len(t.Roles)]
}

// share is what one role has of a cell.
type share struct {
	*profile
	included bool // only an include brings the bundle
	problems diag.List
}

func (s share) mark() string {
	mark := s.Role.Label
	switch {
	case len(s.unselectable) > 0:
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
type cell []share

func (t *table) cell(bundle string, provider int) cell {
	var shares cell
	for _, p := range t.profilesOf(provider) {
		switch {
		case len(p.unselectable) > 0:
			shares = append(shares, share{profile: p, problems: p.unselectable})
		case len(p.selected[bundle]) > 0:
			shares = append(shares, share{profile: p, problems: p.problems[bundle]})
		case len(p.states[bundle]) > 0:
			shares = append(shares, share{profile: p, included: true, problems: p.problems[bundle]})
		}
	}
	return shares
}

func (c cell) marks() string {
	marks := make([]string, len(c))
	for i, share := range c {
		marks[i] = share.mark()
	}
	return strings.Join(marks, " ")
}

func (c cell) broken() bool {
	return slices.ContainsFunc(c, func(s share) bool { return len(s.problems) > 0 })
}

// key explains the marks that the table has, as pairs of a mark and its meaning.
func (t *table) key() [][2]string {
	var key [][2]string
	for _, role := range t.Roles {
		key = append(key, [2]string{role.Label, role.Name})
	}
	var included, broken, unknown bool
	for _, p := range t.profiles {
		unknown, broken = unknown || len(p.unselectable) > 0, broken || len(p.problems) > 0
		included = included || slices.ContainsFunc(t.bundles, func(name string) bool {
			return len(p.selected[name]) == 0 && len(p.states[name]) > 0
		})
	}
	if included {
		key = append(key, [2]string{"( )", "only through an include"})
	}
	if broken {
		key = append(key, [2]string{"!", "broken"})
	}
	if unknown {
		key = append(key, [2]string{"?", "not known: the pillar or the top file is broken"})
	}
	return key
}

// fault is a problem, with everywhere that it shows. With no bundles, it is in the pillar or the top file.
type fault struct {
	diag.Problem
	Bundles  []string `json:"bundles"`
	Profiles []string `json:"profiles"`
}

func (t *table) faults() []*fault {
	faults := []*fault{}
	known := map[diag.Problem]*fault{}
	add := func(p *profile, problems diag.List, bundles ...string) {
		for _, problem := range problems {
			if known[problem] == nil {
				known[problem] = &fault{Problem: problem, Bundles: []string{}}
				faults = append(faults, known[problem])
			}
			f := known[problem]
			f.Bundles, f.Profiles = appendNew(f.Bundles, bundles...), appendNew(f.Profiles, p.String())
		}
	}
	for _, p := range t.profiles {
		add(p, p.unselectable)
		for _, bundle := range t.bundles {
			add(p, p.problems[bundle], bundle)
		}
	}
	return faults
}

// where says, for example, "etcd on master/aws".
func (f *fault) where() string {
	profiles := strings.Join(f.Profiles, ", ")
	if len(f.Bundles) == 0 {
		return profiles
	}
	return strings.Join(f.Bundles, ", ") + " on " + profiles
}

func appendNew[S ~[]T, T comparable](list S, items ...T) S {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
