package matrix

import (
	"fmt"
	"io"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/ui/console"
)

// tableError is a problem, with the bundles and profiles that have it. With no bundles, it is in the pillar or the top file.
type tableError struct {
	diag.Problem
	Bundles  []string `json:"bundles"`
	Profiles []string `json:"profiles"`
}

func (t *table) errors() []*tableError {
	return t.collect(func(p *profile) (diag.List, map[string]diag.List) { return p.selectErrors, p.problems })
}

// unknowns returns the places where a bundle depends on Python, so that its states or files are not all known.
func (t *table) unknowns() []*tableError {
	return t.collect(func(p *profile) (diag.List, map[string]diag.List) { return nil, p.unknown })
}

func (t *table) collect(of func(*profile) (whole diag.List, byBundle map[string]diag.List)) []*tableError {
	errs := []*tableError{}
	known := map[diag.Problem]*tableError{}
	add := func(p *profile, problems diag.List, bundles ...string) {
		for _, problem := range problems {
			if known[problem] == nil {
				known[problem] = &tableError{Problem: problem, Bundles: []string{}}
				errs = append(errs, known[problem])
			}
			f := known[problem]
			f.Bundles, f.Profiles = appendNew(f.Bundles, bundles...), appendNew(f.Profiles, p.String())
		}
	}
	for _, p := range t.profiles {
		whole, byBundle := of(p)
		add(p, whole)
		for _, bundle := range t.bundles {
			add(p, byBundle[bundle], bundle)
		}
	}
	return errs
}

// where says, for example, "etcd on master/aws".
func (f *tableError) where() string {
	profiles := strings.Join(f.Profiles, ", ")
	if len(f.Bundles) == 0 {
		return profiles
	}
	return strings.Join(f.Bundles, ", ") + " on " + profiles
}

// writeProblems lists problems, each once, under a label.
func writeProblems(w io.Writer, style console.Style, label string, errs []*tableError) {
	painter := console.PainterFor(w)
	for _, f := range errs {
		fmt.Fprintf(w, "%s %s\n  %s\n", painter.Paint(style, label), console.Line(f.where()),
			strings.ReplaceAll(console.Text(f.Error()), "\n", "\n  "))
	}
}
