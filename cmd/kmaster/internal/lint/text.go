package lint

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"kmaster/internal/ui/console"
)

// WriteText writes the report for a person.
func (r Report) WriteText(w io.Writer) error {
	painter := console.PainterFor(w)
	styles := map[Severity]console.Style{Error: console.Red, Warning: console.Yellow, Note: console.Cyan}
	var out strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&out, "%s: %s: %s [%s]\n", painter.Paint(console.Bold, console.Line(cmp.Or(f.String(), "command line"))),
			painter.Paint(styles[f.Severity], string(f.Severity)), console.Line(f.Message), f.Rule)
		if on := r.profilesOf(f); on != "" {
			fmt.Fprintf(&out, "    on: %s\n", console.Line(on))
		}
		fmt.Fprintf(&out, "    fix: %s\n", console.Line(f.Fix))
	}
	if len(r.Findings) > 0 {
		out.WriteByte('\n')
	}
	_, err := io.WriteString(w, out.String()+r.summary())
	return err
}

// profilesOf names the profiles of a finding, unless there is no choice.
func (r Report) profilesOf(f Finding) string {
	switch {
	case len(r.Profiles) == 1:
		return ""
	case len(f.Profiles) == len(r.Profiles):
		return "every profile"
	}
	return strings.Join(f.Profiles, ", ")
}

// details is a finding's message with its profiles and its fix, for formats that have one field for all.
func (r Report) details(f Finding) string {
	text := console.Line(f.Message)
	if on := r.profilesOf(f); on != "" {
		text += "\nOn: " + console.Line(on)
	}
	return text + "\nFix: " + console.Line(f.Fix)
}

// summary counts what is not supported, and then the findings.
func (r Report) summary() string {
	var out strings.Builder
	for _, kind := range []struct{ rule, noun string }{
		{unsupportedState.name, "state function"}, {unsupportedArgument.name, "argument"}, {unsupportedFunction.name, "template function"},
		{unsupportedRenderer.name, "renderer"}, {pythonModule.name, "Python module"},
	} {
		var names []string
		for _, entry := range r.Unsupported {
			if entry.Rule == kind.rule {
				names = append(names, fmt.Sprintf("%s (%d)", console.Line(entry.Name), entry.Places))
			}
		}
		if names != nil {
			fmt.Fprintf(&out, "Not supported: %s: %s\n", console.Count(len(names), kind.noun), strings.Join(names, ", "))
		}
	}
	var ofSalt []string
	for _, entry := range r.Unsupported {
		if entry.NeedsSalt {
			ofSalt = append(ofSalt, console.Line(entry.Name))
		}
	}
	if ofSalt != nil {
		fmt.Fprintf(&out, "Salt on the node would provide: %s\n", strings.Join(ofSalt, ", "))
	}
	fmt.Fprintf(&out, "Checked %s on %s: %s, %s", console.Count(r.SLSFiles, "SLS file"), console.Count(len(r.Profiles), "profile"),
		console.Count(r.Errors, "error"), console.Count(r.Warnings, "warning"))
	if r.Notes > 0 {
		out.WriteString(", " + console.Count(r.Notes, "note"))
	}
	if r.Silenced > 0 {
		fmt.Fprintf(&out, ", %d silenced", r.Silenced)
	}
	return out.String() + ".\n"
}
