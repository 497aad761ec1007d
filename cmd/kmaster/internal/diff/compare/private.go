package compare

import (
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/preview"
	"kmaster/minion/state"
)

// private is the reason for giving a count of lines in place of a text.
const private = "private"

// markPrivate marks the states and the paths whose text a published report must not have: that of a file which is not
// world-readable on either side, or which may not be.
func (d *differ) markPrivate() {
	d.privacy, d.private = preview.NewPrivacy(), map[string]bool{}
	d.privacy.Add(d.base.node)
	d.privacy.Add(d.head.node)
	for _, p := range d.pairs {
		if p.current().ShowsDiff {
			continue
		}
		for _, s := range []*sideState{p.base, p.head} {
			if s == nil || !s.BringsText() {
				continue
			}
			p.private = p.private || s.PrivateText
			for _, name := range append(s.side.node.Paths(*s.State), s.files()...) {
				if d.privacy.Covers(name) || !d.privacy.Knows(name) && (!s.rendered() || s.Merges()) && !s.isLiteral() {
					p.private, d.private[name] = true, true
				}
			}
		}
	}
}

// hideReasonAt returns why the text of a path must not be shown as a change of p, or "". If p removes or copies a file,
// that text is another state's.
func (d *differ) hideReasonAt(name string, p *pair) string {
	switch {
	case d.hidden[name] != "":
		return d.hidden[name]
	case d.private[name] || d.private != nil && d.privacy.Covers(name) && !p.current().ShowsDiff:
		return private
	}
	return ""
}

// maskedFault masks what the fault of a private state quotes from anywhere but the states.
func (p *pair) maskedFault(s *sideState, fault *diag.Problem) *diag.Problem {
	if fault == nil || !p.private {
		return fault
	}
	masked := *fault
	masked.Message = s.side.renderer.ScrubMessage(fault.Message)
	return &masked
}

func (s *sideState) files() []string {
	var names []string
	for _, entry := range s.Writes {
		if entry.Kind == preview.File {
			names = append(names, entry.Path)
		}
	}
	return names
}

// isLiteral reports whether all the text that a state brings is written as it is in the states. Whoever reviews a change
// sees that anyway, which does not hold for what comes from the pillar or a node.
func (s *sideState) isLiteral() bool {
	renderer := s.side.renderer
	var own string
	if file, err := renderer.FindSLS(s.Chunk.SLS); err == nil {
		own = s.side.textOf(file)
	}
	written := func(line string) bool {
		return strings.Contains(own, line) || value.Equal(renderer.ScrubValue(line), line)
	}
	for key, v := range s.Chunk.Args.All() {
		name := value.Str(key)
		if s.RoleOf(name).Is(state.PillarKeys|state.GrainsKeys) || !s.isPublic(name) && !allLines(v, written) {
			return false
		}
	}
	return !slices.ContainsFunc(s.Inputs(), func(input preview.Input) bool {
		return slices.ContainsFunc(input.Parts, func(part *preview.Part) bool {
			return part.Rendered && part.Path != "" && strings.TrimSpace(part.Text) != strings.TrimSpace(s.side.textOf(part.File))
		})
	})
}

// textOf returns a file of the states, or nothing if it is no text.
func (o *sidePreview) textOf(file tree.File) string {
	text, known := o.texts[file.Path]
	if !known {
		text, _ = file.Text()
		o.texts[file.Path] = text
	}
	return text
}

// allLines reports whether each line of each key and value in v passes the test, and is no template itself.
func allLines(v value.Value, test func(string) bool) bool {
	items, isList := value.AsSequence(v)
	switch v := v.(type) {
	case nil, bool:
		return true
	case *value.Dict:
		items, isList = slices.Concat(v.Keys(), v.Values()), true
	}
	if isList {
		return !slices.ContainsFunc(items, func(item value.Value) bool { return !allLines(item, test) })
	}
	for line := range strings.Lines(value.Str(v)) {
		if strings.Contains(line, "{{") || strings.Contains(line, "{%") || !test(strings.TrimSpace(line)) {
			return false
		}
	}
	return true
}
