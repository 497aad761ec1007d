package matrix

import (
	"context"
	"slices"

	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/top"
	"kmaster/minion/engine"
	"kmaster/minion/preview"
)

// profile is what the tree gives one role on one provider.
type profile struct {
	offline.Profile
	selectErrors diag.List // why the pillar or the top file failed; if so, the rest is empty

	names    []string             // of its bundles, in the top file's order
	selected map[string][]topLine // by bundle
	// By SLS name, for that file and all that it includes.
	states   map[string][]state
	problems map[string]diag.List
	unknown  map[string]diag.List // where it depends on Python, which does not run here

	privacy preview.Privacy
}

// topLine is a place where the top file gives a bundle.
type topLine struct {
	diag.Pos
	Target string `json:"target"`
}

// state is a previewed state, with what may be shown of it.
type state struct {
	preview.State
	files    []preview.Entry
	renderer *render.Renderer
}

// builder compiles parts of one profile. Each compile needs a new renderer, since templates may change the pillar.
type builder struct {
	*profile
	renderer func() *render.Renderer
	policies preview.Policies
}

func (p *profile) build(ctx context.Context, compiler offline.Compiler, policies preview.Policies) {
	p.selected, p.states, p.problems = map[string][]topLine{}, map[string][]state{}, map[string]diag.List{}
	p.unknown = map[string]diag.List{}
	p.privacy = preview.NewPrivacy()
	compiled, err := compiler.Select(ctx, p.Profile, nil)
	if err == nil {
		err = p.selectBundles(ctx, compiler, compiled.Renderer)
	}
	if err != nil {
		p.selectErrors, p.selected = diag.From(err), nil
		return
	}
	b := builder{p, func() *render.Renderer {
		return render.New(compiler.Tree.States, compiled.Renderer.Node(), compiler.Cache)
	}, policies}
	renderer := b.renderer()
	chunks, err := sls.Compile(ctx, renderer, p.names)
	if err != nil {
		b.compileSeparately(ctx, diag.From(err))
	} else if failing := b.add(ctx, renderer, chunks); len(failing) > 0 {
		b.addToIncluders(ctx, failing)
	}
}

func (p *profile) selectBundles(ctx context.Context, compiler offline.Compiler, renderer *render.Renderer) error {
	entries, err := top.Matching(ctx, compiler.Tree, renderer.Node(), compiler.Cache)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		for _, pattern := range entry.Names {
			names, err := renderer.MatchSLS(pattern.SLS)
			if err != nil {
				return diag.At(pattern.Pos, "%v", err)
			}
			for _, name := range names {
				if p.selected[name] == nil {
					p.names = append(p.names, name)
				}
				p.selected[name] = appendNew(p.selected[name], topLine{pattern.Pos, renderer.Mask(entry.Target.String())})
			}
		}
	}
	return nil
}

// add previews states, records each under its SLS and those that include it, and returns the ones that would fail.
func (b builder) add(ctx context.Context, renderer *render.Renderer, chunks []*sls.Chunk) (failing []preview.State) {
	node := preview.Run(ctx, renderer, chunks)
	b.policies.Check(renderer, node)
	hidden, conceal := map[string]string{}, preview.Scrubber(renderer, chunks)
	node.HidePaths(hidden)
	b.privacy.Add(node)
	for _, previewed := range node.States {
		for i, fault := range previewed.Faults {
			previewed.Faults[i] = fault.Masked(conceal)
		}
		if len(previewed.Faults) > 0 {
			failing = append(failing, previewed)
		}
		s := state{previewed, shownFiles(previewed, hidden), renderer}
		for _, name := range append([]string{previewed.Chunk.SLS}, previewed.Chunk.IncludedFrom...) {
			b.addProblems(name, previewed.Faults...)
			b.states[name] = append(b.states[name], s)
		}
	}
	return failing
}

func (p *profile) addProblems(name string, problems ...diag.Problem) {
	for _, problem := range problems {
		if preview.NeedsPython(problem) {
			p.unknown[name] = appendNew(p.unknown[name], problem)
		} else {
			p.problems[name] = appendNew(p.problems[name], problem)
		}
	}
}

// addToIncluders finds the other bundles that include a failing state. The compiler records only the first.
func (b builder) addToIncluders(ctx context.Context, failing []preview.State) {
	for _, name := range b.names {
		chunks, _ := sls.Compile(ctx, b.renderer(), []string{name}) // one that needs other bundles has its problems already if it was first
		for _, previewed := range failing {
			if slices.ContainsFunc(chunks, func(c *sls.Chunk) bool { return c.SLS == previewed.Chunk.SLS }) {
				b.addProblems(name, previewed.Faults...)
			}
		}
	}
}

// compileSeparately finds which bundles kept a profile from compiling, by compiling each alone, and previews those
// that do compile. A problem that only a lone bundle has, such as extending another's state, does not count.
func (b builder) compileSeparately(ctx context.Context, problems diag.List) {
	placed := map[diag.Problem]bool{}
	files := map[string][]string{} // the bundles that each SLS file is part of
	for _, name := range b.names {
		renderer := b.renderer()
		chunks, err := sls.Compile(ctx, renderer, []string{name})
		for _, problem := range diag.From(err) {
			if !slices.Contains(problems, problem) {
				continue
			}
			placed[problem] = true
			if problem.File == "" {
				problem.Pos = b.selected[name][0].Pos
			}
			b.addProblems(name, problem)
		}
		if file, err := renderer.FindSLS(name); err == nil {
			files[file.Origin] = appendNew(files[file.Origin], name)
		}
		for _, chunk := range chunks {
			files[chunk.Pos.File] = appendNew(files[chunk.Pos.File], name)
		}
		alone := make([]*sls.Chunk, len(chunks)) // a requisite may name a state of another bundle
		for i, chunk := range chunks {
			alone[i] = engine.WithoutRequisites(chunk)
		}
		b.add(ctx, renderer, alone)
	}
	b.dropRepeatedStates()
	for _, problem := range problems {
		bundles := files[problem.File]
		if len(bundles) == 0 {
			bundles = b.names
		}
		for _, name := range bundles {
			if !placed[problem] {
				b.addProblems(name, problem)
			}
		}
	}
}

// dropRepeatedStates leaves one copy of a shared include, which was previewed once for each bundle.
func (p *profile) dropRepeatedStates() {
	for name, states := range p.states {
		seen := map[[3]string]bool{}
		p.states[name] = slices.DeleteFunc(states, func(s state) bool {
			key := [3]string{s.Chunk.ID, s.Chunk.FunctionName(), s.Chunk.Name}
			repeated := seen[key]
			seen[key] = true
			return repeated
		})
	}
}
