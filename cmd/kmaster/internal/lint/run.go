package lint

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/minion/preview"
)

// run checks files that are compiled together, for one profile.
type run struct {
	*linter
	profile  string
	renderer *render.Renderer
	// guessed says that the grains or the pillar are not those that the files are written for.
	guessed bool

	compiled sls.Salvaged
	outputs  map[string]jinja.Output // of the files' templates, by their text
	pending  []Finding
}

func (n *node) newRun(files tree.Files, as render.Node) *run {
	return &run{linter: n.linter, profile: n.Name, renderer: render.New(files, as, n.cache), outputs: map[string]jinja.Output{}}
}

// SLS implements render.Trace.
func (r *run) SLS(source *render.Source) {
	r.rendered[source.Origin] = true
	r.report(r.checkValues(source)...)
}

// File implements render.Trace.
func (r *run) File(output jinja.Output) { r.outputs[output.Text] = output }

func (r *run) report(found ...Finding) { r.pending = append(r.pending, found...) }

// check compiles and stages SLS files, and applies every rule about states.
func (r *run) check(ctx context.Context, names []top.Name) {
	ctx = render.WithTrace(ctx, r)
	patterns := make([]string, len(names))
	for i, name := range names {
		patterns[i] = name.SLS
	}
	r.compiled = sls.Salvage(ctx, r.renderer, patterns)
	staged := r.Stage(ctx, r.renderer, r.compiled.Chunks)
	r.checkProblems(names, staged)
	r.checkGuards(staged)
	r.checkContents(staged)
	r.checkManifests(staged)
	r.checkConflicts(ctx, staged) // last, as it moves the staged node on
	r.finish()
}

// finish hands on the findings that can be trusted, without secrets.
func (r *run) finish() {
	for _, origin := range r.renderer.Templates() {
		r.templates[origin] = true
	}
	hide := preview.Concealer(r.renderer, r.compiled.Chunks)
	for _, f := range r.pending {
		if r.guessed && !f.portable && !r.holdsAnywhere(f) {
			continue
		}
		f.Message, f.unsupported = secret.Elide(hide(f.Message)), hide(f.unsupported)
		if !slices.ContainsFunc(rules, func(known rule) bool { return known.fix == f.Fix }) {
			f.Fix = hide(f.Fix)
		}
		if f.Rule == unchecked.name {
			f.Fix = r.concealNumbers(f.Fix)
		}
		r.found.add(f, r.profile)
	}
}

// holdsAnywhere reports whether a finding owes nothing to the grains and the pillar.
func (r *run) holdsAnywhere(f Finding) bool {
	text := r.files.text(f.File)
	switch f.Rule {
	case missingRequisite.name:
		return false // another entry of the top file may bring the target
	case missingSource.name:
		return !hasJinja(r.files.line(f.Pos))
	case renderError.name:
		if _, err := jinja.Parse(f.File, text); err != nil {
			return true
		}
	}
	return !hasJinja(text) && f.argument != "contents_pillar" && f.argument != "contents_grains"
}

func hasJinja(text string) bool { return strings.Contains(text, "{{") || strings.Contains(text, "{%") }

// about ties a finding to a state. One that has no place in the tree's files, such as a fault in a template
// that the pillar holds, moves to the state.
func (r *run) about(s preview.State, f Finding) Finding {
	f.state = s.Chunk.Pos
	if !r.files.has(f.File) {
		f.Pos = s.Chunk.Pos
	}
	return f
}

// stateAt maps the place of each argument to that of its state.
func stateAt(chunks []*sls.Chunk) map[diag.Pos]diag.Pos {
	states := map[diag.Pos]diag.Pos{}
	for _, chunk := range chunks {
		for _, pos := range chunk.ArgPos {
			states[pos] = chunk.Pos
		}
	}
	return states
}
