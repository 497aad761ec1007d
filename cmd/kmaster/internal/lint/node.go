package lint

import (
	"context"
	"errors"
	"io/fs"
	"regexp"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// topLevelSLS matches the path of an SLS that a formula offers by its own name.
var topLevelSLS = regexp.MustCompile(`^([^/._][^/.]*)(?:/init)?\.sls$`)

// node decides which SLS files to check for one profile.
type node struct {
	*linter
	Profile
	pillar       *value.Dict
	pillarBroken bool
	entries      []top.Entry // all of the top file
}

func (l *linter) newNode(ctx context.Context, profile Profile) *node {
	n := &node{linter: l, Profile: profile}
	r := n.newRun(l.Tree.Pillar, render.Node{Grains: profile.Grains})
	var err error
	n.pillar, err = pillar.Compile(render.WithTrace(ctx, r), l.Tree, profile.Grains, l.Set, l.cache)
	for _, problem := range diag.From(err) {
		r.report(classify(problem, renderError))
	}
	if n.pillarBroken = err != nil; n.pillarBroken {
		r.report(unchecked.at(diag.From(err)[0].Pos, "without a pillar, the states were checked only for what does not depend on it"))
	}
	r.finish()
	return n
}

// checkSelected checks the named SLS files, or what the top file gives the profile, or else each top-level SLS.
func (n *node) checkSelected(ctx context.Context) error {
	if len(n.SLS) > 0 {
		names := make([]top.Name, len(n.SLS))
		for i, name := range n.SLS {
			names[i].SLS = name
		}
		n.statesRun().check(ctx, names)
		return nil
	}
	if _, err := n.Tree.States.File(tree.TopName); errors.Is(err, fs.ErrNotExist) && n.Tree.TopYAML == nil {
		return n.checkEach(ctx, false)
	}
	r := n.statesRun()
	matching, err := top.Matching(ctx, n.Tree, r.renderer.Node(), n.cache)
	if err == nil {
		n.entries, err = top.Entries(ctx, n.Tree, r.renderer.Node(), n.cache)
	}
	if err != nil {
		for _, problem := range diag.From(err) {
			r.report(classify(problem, renderError))
		}
		r.finish()
		return n.checkEach(ctx, true)
	}
	var names []top.Name
	for _, entry := range matching {
		n.selected[entry.Pos] = true
		names = append(names, entry.Names...)
	}
	r.check(ctx, names)
	return nil
}

// checkEach checks the top-level SLS files one by one, as nothing says which go together.
func (n *node) checkEach(ctx context.Context, topBroken bool) error {
	files, err := n.Tree.States.Under("")
	if err != nil {
		return err
	}
	checked := false
	for _, file := range files {
		if match := topLevelSLS.FindStringSubmatch(file.Path); match != nil && file.Path != tree.TopName {
			if n.workflows.Is(match[1]) {
				checked = true
				continue
			}
			r := n.statesRun()
			r.guessed, checked = r.guessed || topBroken, true
			r.check(ctx, []top.Name{{SLS: match[1]}})
		}
	}
	if !checked && !topBroken {
		return errors.New("the tree has no top file, and no NAME.sls or NAME/init.sls at its root; name the SLS files to check")
	}
	return nil
}

// checkUnselected checks the top file's entries that are for nodes unlike any profile.
func (n *node) checkUnselected(ctx context.Context) {
	for _, entry := range n.entries {
		if n.selected[entry.Pos] || len(entry.Names) == 0 {
			continue
		}
		n.selected[entry.Pos] = true
		r := n.statesRun()
		r.profile, r.guessed = "", true
		note := unchecked.at(entry.Pos, "no profile matches this target, so its SLS files were checked only for what holds on any node")
		note.Severity, note.Fix = Note, "Give the matrix, in top.sls.yaml or --matrix FILE, a role whose name or `grains:` it matches."
		r.report(note)
		r.check(ctx, entry.Names)
	}
}

func (n *node) statesRun() *run {
	r := n.newRun(n.Tree.States, render.Node{Grains: n.Grains, Pillar: n.pillar, Host: n.host(n.Grains, n.pillar)})
	r.guessed = n.pillarBroken
	return r
}

// formulaOf returns the first part of an SLS name or of a path.
func formulaOf(name string) string {
	if end := strings.IndexAny(name, "./"); end >= 0 {
		return name[:end]
	}
	return name
}
