package diff

import (
	"slices"
	"strings"

	"kmaster/cmd/kmaster/internal/diff/compare"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/python/pymodule"
	"kmaster/internal/salt/tree"
	"kmaster/minion/preview"
)

// isPython reports whether a file of the states is Python that a node runs: a module, or an SLS for the py renderer.
func isPython(file *tree.File) bool {
	if file == nil {
		return false
	}
	if !isSLS(*file) {
		return pymodule.Runs(file.Path)
	}
	text, _ := file.Text() // what is not text is no Python
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	renderers := strings.Join(strings.Fields(first), "")
	return strings.HasPrefix(renderers, "#!") && (renderers == "#!py" || strings.HasSuffix(renderers, "|py"))
}

// reportPython shows the text of each edited Python file, and names what is not compared because Python does not run here.
func (r *review) reportPython() {
	for _, e := range r.pythonEdits {
		var texts [2]*string
		for side, file := range e {
			if file != nil {
				text, _ := file.Text() // one that is not text shows as empty, and is named below
				texts[side] = new(strings.ReplaceAll(text, "\r\n", "\n"))
			}
		}
		if change, differs := compare.Source(e.current().Path, texts[0], texts[1], r.Profiles); differs {
			r.Changes = append(r.Changes, change)
		} else if *texts[0] != "" {
			continue
		}
		r.addNotCompared(r.sides[e.side()], diag.Pos{File: e.current().Origin}, "",
			"Only a node runs Python, so the effect of this edit is unknown. A dry run shows it.")
	}
	r.Warnings = slices.DeleteFunc(r.Warnings, func(p compare.Problem) bool {
		leftOut := preview.NeedsPython(p.Problem)
		if leftOut && r.edited {
			side := r.sides[1]
			if p.Side == compare.Base {
				side = r.sides[0]
			}
			r.addNotCompared(side, p.Pos, "", "What comes from this file depends on Python, which only a node runs. "+
				"A dry run shows it, and --calls can give a function's result.")
		}
		return leftOut
	})
}
