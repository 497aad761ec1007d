package compare

import (
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// argumentDiff shows the arguments that differ, and how the sources that they name do.
func (p *pair) argumentDiff() string {
	var lines, sources strings.Builder
	for _, name := range p.changedArgs {
		before, after := p.baseArgs[name], p.headArgs[name]
		if p.kind() != Modified && (name == "name" || name == "function") {
			sources.WriteString(sourceDiff(before.sources, after.sources, p.hideReason()))
			continue
		}
		if reason := p.hideReasonOf(name); reason != "" {
			lines.WriteString(prefixLines("-", hiddenArgument(name, before, reason)) + prefixLines("+", hiddenArgument(name, after, reason)))
			if reason == private {
				sources.WriteString(sourceDiff(before.sources, after.sources, reason))
			}
			continue
		}
		baseText, headText := present(before, p.base.show(name, before)), present(after, p.head.show(name, after))
		ofSources := sourceDiff(before.sources, after.sources, p.hideReason())
		if baseText == headText && ofSources == "" { // they differ only in what is masked
			lines.WriteString(prefixLines("-", baseText) + prefixLines("+", headText))
		}
		lines.WriteString(lineDiff(baseText, headText))
		sources.WriteString(ofSources)
	}
	if lines.Len() == 0 {
		return sources.String()
	}
	return "@@ arguments @@\n" + lines.String() + sources.String()
}

// hideReasonOf returns why an argument's values must not be shown, or "".
func (p *pair) hideReasonOf(name string) string {
	switch {
	case p.base.isPublic(name) && p.head.isPublic(name):
		return ""
	case p.roleOf(name).Is(state.Password):
		return "a password"
	case p.hideReason() == private && (p.roleOf(name).Is(state.Template) || isSwitch(p.baseArgs[name].value) && isSwitch(p.headArgs[name].value)):
		return ""
	}
	return p.hideReason()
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
		return prefixLines("-", before) + prefixLines("+", after)
	}
	_, body, _ := strings.Cut(hunks(beforeRest, afterRest), "\n")
	return " " + afterHead + "\n" + body
}

func sourceDiff(before, after []source, hideReason string) string {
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
		out.WriteString(itemDiff(url, "", disks[0][url], disks[1][url], hideReason))
	}
	return out.String()
}

// show writes an argument much as YAML would, with each item and each line of text on a line of its own.
func (s *sideState) show(name string, arg argument) string {
	if s == nil {
		return ""
	}
	v := arg.value
	if name == "name" {
		v = s.name()
	} else if s.Chunk.Sensitive && name != "function" && !s.isMode(name, v) {
		v = s.side.renderer.ScrubValue(v)
	}
	var out strings.Builder
	writeValue(&out, "", oneLine(name)+":", v)
	return out.String()
}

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
		fmt.Fprintf(out, "%s%s |\n%s", indent, label, prefixLines(indent+"  ", text))
	case strings.Contains(text, "\n"):
		fmt.Fprintf(out, "%s%s |-\n%s", indent, label, prefixLines(indent+"  ", text))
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
