package matrix

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/base/suggest"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

// explanation says why profiles get an SLS file.
type explanation struct {
	Bundle  string         `json:"bundle"`
	Reasons []*includePath `json:"reasons"`
	Without []string       `json:"without"` // the profiles that do not get it
}

// includePath is a line of the top file that leads to an SLS file.
type includePath struct {
	topLine
	Through  []string `json:"through"` // the includes on the way, from the name in the top file on
	Profiles []string `json:"profiles"`
}

func (t *table) explain(name string) (explanation, error) {
	e := explanation{Bundle: name, Without: []string{}}
	known := map[string]bool{}
	for _, p := range t.profiles {
		lines, through := p.selected[name], []string{}
		if len(lines) == 0 && len(p.states[name]) > 0 {
			chunk := p.states[name][0].Chunk
			chain := append([]string{chunk.SLS}, chunk.IncludedFrom...)
			through = chain[slices.Index(chain, name)+1:]
			slices.Reverse(through)
			lines = p.selected[through[0]]
		}
		if len(lines) == 0 && len(p.selectErrors) == 0 {
			e.Without = append(e.Without, p.String())
		}
		for _, line := range lines {
			at := slices.IndexFunc(e.Reasons, func(r *includePath) bool { return r.topLine == line && slices.Equal(r.Through, through) })
			if at < 0 {
				at, e.Reasons = len(e.Reasons), append(e.Reasons, &includePath{topLine: line, Through: through})
			}
			e.Reasons[at].Profiles = append(e.Reasons[at].Profiles, p.String())
		}
		for other := range p.states {
			known[other] = true
		}
	}
	if len(e.Reasons) == 0 {
		return e, fmt.Errorf("no profile gets %q%s", name, suggest.DidYouMean(name, append(slices.Sorted(maps.Keys(known)), t.bundles...)))
	}
	slices.SortStableFunc(e.Reasons, func(a, b *includePath) int { return a.Line - b.Line })
	return e, nil
}

func (e explanation) write(w io.Writer, asJSON bool) error {
	if asJSON {
		return cli.WriteJSON(w, e)
	}
	var out strings.Builder
	for _, r := range e.Reasons {
		path := strings.Join(append(slices.Clone(r.Through), e.Bundle), ", which includes ")
		fmt.Fprintln(&out, console.Line(fmt.Sprintf("%s: '%s' gives %s", r.Pos, r.Target, path)))
		fmt.Fprintln(&out, "  to", console.Line(strings.Join(r.Profiles, ", ")))
	}
	if len(e.Without) > 0 {
		fmt.Fprintln(&out, "Nothing gives it to", console.Line(strings.Join(e.Without, ", ")))
	}
	_, err := io.WriteString(w, out.String())
	return err
}
