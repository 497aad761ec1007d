package treediff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/minion/preview"
)

// pair is one state in both versions. It is added if old is nil, and removed if fresh is.
type pair struct {
	old, fresh         *state
	oldArgs, freshArgs map[string]argument
	changedArgs        []string
	rendered           bool     // its files show what its sources and contents amount to
	private            bool     // its text is for no published report
	move               string   // how its place in the run order changed
	paths              []string // the changed paths that it answers for
}

// match pairs the states of two versions: HEAD's in their order, and then the removed ones.
func match(old, fresh *observed) []*pair {
	type identity struct{ module, id, name string }
	link := func(identify func(*state) identity, onlyIfUnique bool) {
		var groups [2]map[identity][]*state
		for i, side := range []*observed{old, fresh} {
			groups[i] = map[identity][]*state{}
			for _, s := range side.states {
				if s.partner == nil {
					groups[i][identify(s)] = append(groups[i][identify(s)], s)
				}
			}
		}
		for key, before := range groups[0] {
			after := groups[1][key]
			for i := 0; i < min(len(before), len(after)) && (!onlyIfUnique || len(before)+len(after) == 2); i++ {
				before[i].partner, after[i].partner = after[i], before[i]
			}
		}
	}
	link(func(s *state) identity { return identity{s.Chunk.Module, s.Chunk.ID, s.Chunk.Name} }, false)
	// What is left of an ID has had its name changed, unless it is one of several `names`.
	link(func(s *state) identity { return identity{s.Chunk.Module, s.Chunk.ID, ""} }, true)
	var pairs []*pair
	for _, s := range fresh.states {
		pairs = append(pairs, &pair{old: s.partner, fresh: s})
	}
	for _, s := range old.states {
		if s.partner == nil {
			pairs = append(pairs, &pair{old: s})
		}
	}
	return pairs
}

func (p *pair) compareArguments() (err error) {
	p.rendered = (p.old == nil || p.old.rendered()) && (p.fresh == nil || p.fresh.rendered())
	var leftOut []string
	if p.rendered {
		leftOut = contentArguments
	} else if p.old.spendsVariables() && p.fresh.spendsVariables() {
		leftOut = templateArguments
	}
	if p.kind() == Modified {
		leftOut = slices.Concat(leftOut, backwardRequisites)
	}
	if p.oldArgs, err = p.old.arguments(leftOut, !p.rendered); err != nil {
		return err
	}
	if p.freshArgs, err = p.fresh.arguments(leftOut, !p.rendered); err != nil {
		return err
	}
	p.compareRequisites()
	p.changedArgs = changedArguments(p.oldArgs, p.freshArgs)
	return nil
}

func (p *pair) kind() Kind {
	switch {
	case p.old == nil:
		return Added
	case p.fresh == nil:
		return Removed
	}
	return Modified
}

// current is the state as it last was.
func (p *pair) current() *state { return cmp.Or(p.fresh, p.old) }

func (p *pair) changed() bool { return len(p.changedArgs) > 0 || len(p.paths) > 0 || p.move != "" }

func (p *pair) hiding() string {
	reason := cmp.Or(p.fresh.hiding(), p.old.hiding())
	if reason == "" && p.private {
		return private
	}
	return reason
}

// mayAct reports whether its arguments alone could make it change a node, which staging cannot always show.
func (p *pair) mayAct() bool {
	return p.fresh != nil && slices.ContainsFunc(p.changedArgs, func(name string) bool {
		if p.rendered {
			return slices.Contains(ownerArguments, name) && p.freshArgs[name].value != nil
		}
		return !slices.Contains(requisites, name)
	})
}

// argumentDiff shows the arguments that differ, and how the sources that they name do.
func (p *pair) argumentDiff() string {
	var lines, sources strings.Builder
	for _, name := range p.changedArgs {
		before, after := p.oldArgs[name], p.freshArgs[name]
		if p.kind() != Modified && (name == "name" || name == "function") {
			sources.WriteString(sourceDiff(before.sources, after.sources, p.hiding()))
			continue
		}
		if reason := p.hides(name); reason != "" {
			lines.WriteString(signed("-", hiddenArgument(name, before, reason)) + signed("+", hiddenArgument(name, after, reason)))
			if reason == private {
				sources.WriteString(sourceDiff(before.sources, after.sources, reason))
			}
			continue
		}
		oldText, freshText := present(before, p.old.show(name, before)), present(after, p.fresh.show(name, after))
		ofSources := sourceDiff(before.sources, after.sources, p.hiding())
		if oldText == freshText && ofSources == "" { // they differ only in what is masked
			lines.WriteString(signed("-", oldText) + signed("+", freshText))
		}
		lines.WriteString(lineDiff(oldText, freshText))
		sources.WriteString(ofSources)
	}
	if lines.Len() == 0 {
		return sources.String()
	}
	return "@@ arguments @@\n" + lines.String() + sources.String()
}

// hides returns why an argument's values must not be shown, or "".
func (p *pair) hides(name string) string {
	switch {
	case slices.Contains(openArguments, name):
		return ""
	case name == "password":
		return "a password"
	case p.hiding() == private && (name == "template" || isSwitch(p.oldArgs[name].value) && isSwitch(p.freshArgs[name].value)):
		return ""
	}
	return p.hiding()
}

func isSwitch(v value.Value) bool {
	_, ok := v.(bool)
	return ok || v == nil
}

func hiddenArgument(name string, arg argument, reason string) string {
	if reason != private {
		return present(arg, oneLine(name)+": "+hidden(reason))
	}
	var text strings.Builder
	writeValue(&text, "", "", arg.value)
	lines := text.String()
	if _, rest, _ := strings.Cut(lines, "\n"); rest != "" { // the first has only the argument's name
		lines = rest
	}
	return present(arg, oneLine(name)+": "+report.CountLines(lines))
}

func present(arg argument, text string) string {
	if arg.exact == "" {
		return ""
	}
	return text
}

// lineDiff shows how one argument changes. Of a long one it keeps the line with its name, and the hunks.
func lineDiff(before, after string) string {
	beforeHead, beforeRest, _ := strings.Cut(before, "\n")
	afterHead, afterRest, _ := strings.Cut(after, "\n")
	switch {
	case before == after:
		return ""
	case beforeHead != afterHead:
		return signed("-", before) + signed("+", after)
	}
	_, body, _ := strings.Cut(hunks(beforeRest, afterRest), "\n")
	return " " + afterHead + "\n" + body
}

func sourceDiff(before, after []source, hiding string) string {
	if len(before) == 1 && len(after) == 1 {
		before = []source{{after[0].url, before[0].item}} // it may have been renamed too
	}
	var disks [2]disk
	for i, sources := range [][]source{before, after} {
		disks[i] = disk{}
		for _, s := range sources {
			disks[i][s.url] = s.item
		}
	}
	var out strings.Builder
	for _, url := range changedPaths(disks[0], disks[1]) {
		out.WriteString(itemDiff(url, "", disks[0][url], disks[1][url], hiding))
	}
	return out.String()
}

// show writes an argument much as YAML would, with each item and each line of text on a line of its own.
func (s *state) show(name string, arg argument) string {
	if s == nil {
		return ""
	}
	v := arg.value
	if name == "name" {
		v = s.name()
	} else if s.Chunk.Sensitive && name != "function" && !s.isMode(name, v) {
		v = s.side.renderer.Conceal(v)
	}
	var out strings.Builder
	writeValue(&out, "", oneLine(name)+":", v)
	return out.String()
}

func (s *state) name() string { return preview.Label(s.side.renderer, s.Chunk, s.Chunk.Name) }

func (s *state) id() string { return preview.Label(s.side.renderer, s.Chunk, s.Chunk.ID) }

func writeValue(out *strings.Builder, indent, label string, v value.Value) {
	items, _ := value.AsSequence(v)
	dict, _ := v.(*value.Dict)
	text, isText := v.(string)
	switch {
	case len(items) > 0:
		fmt.Fprintf(out, "%s%s\n", indent, label)
		for _, part := range items {
			writeValue(out, indent+"  ", "-", part)
		}
	case dict.Len() == 1 && label == "-":
		key, part := dict.At(0)
		writeValue(out, indent, "- "+oneLine(value.Str(key))+":", part)
	case dict.Len() > 0:
		fmt.Fprintf(out, "%s%s\n", indent, label)
		for _, entry := range sortedPairs(dict) {
			writeValue(out, indent+"  ", oneLine(value.Str(entry.(value.Tuple)[0]))+":", entry.(value.Tuple)[1])
		}
	case strings.HasSuffix(text, "\n"):
		fmt.Fprintf(out, "%s%s |\n%s", indent, label, signed(indent+"  ", text))
	case strings.Contains(text, "\n"):
		fmt.Fprintf(out, "%s%s |-\n%s", indent, label, signed(indent+"  ", text))
	case isText && isPlain(text):
		fmt.Fprintf(out, "%s%s %s\n", indent, label, text)
	default:
		fmt.Fprintf(out, "%s%s %s\n", indent, label, value.Repr(v))
	}
}

// isPlain reports whether text, without quotes, could not be taken for a number, a truth value or other text.
func isPlain(text string) bool {
	return text == strings.TrimSpace(text) && strings.Trim(text, "0123456789.-+e") != "" &&
		!slices.Contains([]string{"True", "False", "None", "[]", "{}"}, text) && text[0] != '\''
}
