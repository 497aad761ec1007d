package lint

import (
	"context"
	"slices"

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

// check compiles and previews SLS files, and applies every rule about states.
func (r *run) check(ctx context.Context, names []top.Name) {
	ctx = render.WithTrace(ctx, r)
	patterns := make([]string, len(names))
	for i, name := range names {
		patterns[i] = name.SLS
	}
	r.compiled = sls.Salvage(ctx, r.renderer, patterns)
	for _, name := range r.compiled.Broken {
		if file, err := r.renderer.FindSLS(name); err == nil && !r.rendered[file.Origin] {
			r.broken[file.Origin] = true
		}
	}
	previewed := preview.Run(ctx, r.renderer, r.compiled.Chunks)
	r.policies.Check(r.renderer, previewed)
	r.checkProblems(names, previewed)
	r.checkGuards(previewed)
	r.checkPythonStates(previewed)
	r.checkContents(previewed)
	r.checkManifests(previewed)
	r.checkConflicts(ctx, previewed) // last, as its second run changes the previewed files
	r.finish()
}

// finish records the findings, with secrets masked. If the facts are guessed, it keeps only those that hold for any node.
func (r *run) finish() {
	for _, origin := range r.renderer.Templates() {
		r.templates[origin] = true
	}
	hide := preview.Scrubber(r.renderer, r.compiled.Chunks)
	for _, f := range r.pending {
		f = r.allowForPython(f)
		if r.guessed && !f.anyNode && !r.holdsForAnyNode(f) {
			continue
		}
		f.Message, f.unsupported = secret.Elide(hide(f.Message)), hide(f.unsupported)
		if !slices.ContainsFunc(rules, func(known rule) bool { return known.fix == f.Fix }) {
			f.Fix = hide(f.Fix)
		}
		if f.Rule == unchecked.name {
			f.Fix = r.concealNumbers(f.Fix)
		}
		if f.quotesCall {
			f.Message = r.concealNumbers(f.Message)
		}
		r.found.add(f, r.profile)
	}
}

// holdsForAnyNode reports whether a finding is independent of the grains and the pillar.
func (r *run) holdsForAnyNode(f Finding) bool {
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
	return !hasJinja(text) && !f.readsNodeData
}

// atState ties a finding to a state. One that has no place in the tree's files, such as an error in a template
// that the pillar holds, moves to the state.
func (r *run) atState(s preview.State, f Finding) Finding {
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
