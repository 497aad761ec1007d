package jobview

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/ui/console"
)

const (
	stateIndent  = "  "
	detailIndent = "      "
)

// nodeText builds the lines below a node's name. It leaves out what differs between equal results, such as
// times and the number of folded states.
type nodeText struct {
	strings.Builder
	textStyle
}

func describeNode(node report.Node, style textStyle) string {
	t := &nodeText{textStyle: style}
	for _, state := range node.States {
		if t.command {
			t.output(state)
		} else if t.lists(state) {
			t.state(state)
		}
	}
	t.lines(stateIndent, describeReturn(node))
	t.lines(stateIndent, describeSaltStates(node.States))
	for _, line := range describeOrphans(node.Orphans) {
		fmt.Fprintf(t, "%s%s %s\n", stateIndent, t.Paint(console.Cyan, "orphan:"), line)
	}
	t.problems(console.Yellow, "warning:", node.Warnings)
	t.problems(console.Red, "error:", node.Errors)
	return t.String()
}

// States returns the text that a report shows for these states of a dry run.
func States(states []report.State, paint console.Painter) string {
	return describeNode(report.Node{States: states}, textStyle{Painter: paint, dryRun: true})
}

// describeSaltStates names the functions that Salt's own modules have run, even those that changed nothing.
func describeSaltStates(states []report.State) string {
	var functions []string
	for _, state := range states {
		if state.RanBy == report.BySalt && state.Status != report.Blocked && !slices.Contains(functions, state.Function) {
			functions = append(functions, state.Function)
		}
	}
	if functions == nil {
		return ""
	}
	return "run by Salt's modules: " + strings.Join(functions, ", ")
}

// describeOrphans has a line for each orphan that stays. One that is pruned shows as a state.
func describeOrphans(orphans []report.Orphan) (lines []string) {
	for _, orphan := range orphans {
		if orphan.Pruned {
			continue
		}
		action := "--prune removes it"
		if orphan.Kept != "" {
			action = "--prune keeps it: " + orphan.Kept
		}
		lines = append(lines, console.Line(fmt.Sprintf("%s (a %s from %s; %s)", orphan.Path, orphan.Type, orphan.SLS, action)))
	}
	return lines
}

// lists reports whether a state is shown, rather than only counted.
func (s textStyle) lists(state report.State) bool {
	return s.verbose || s.command || s.call || state.Status != report.OK && state.Status != report.Skipped
}

func styleOf(status report.StateStatus) console.Style {
	switch status {
	case report.OK:
		return console.Green
	case report.Changed:
		return console.Yellow
	case report.Unknown:
		return console.Cyan
	case report.Skipped:
		return console.Faint
	default:
		return console.Red
	}
}

func (t *nodeText) state(state report.State) {
	label := fmt.Sprintf("%-*s", len(t.label(string(report.Changed))), t.label(string(state.Status)))
	fmt.Fprintf(t, "%s%s  %s  %s\n", stateIndent, t.Paint(styleOf(state.Status), label),
		t.Paint(console.Bold, console.Line(state.ID)), t.Paint(console.Faint, console.Line(captionOf(state))))
	t.lines(detailIndent, state.Comment)
	t.changes(detailIndent, shownChanges(state))
}

// captionOf returns, say, "file.managed /etc/motd".
func captionOf(state report.State) string {
	what := state.Function
	if state.Name != state.ID {
		first, rest, _ := strings.Cut(strings.TrimSpace(state.Name), "\n")
		what += " " + first
		if rest != "" {
			what += " ..."
		}
	}
	if state.Status == report.Failed && state.SLS != "" {
		what += " (in " + state.SLS + ")"
	}
	if state.RanBy == report.BySalt {
		what += " [by Salt]"
	}
	if state.Irreversible {
		what += " [no undo]"
	}
	return what
}

// shownChanges returns a copy of a state's changes without Salt's newfile and cmd, which only repeat the name.
func shownChanges(state report.State) report.Changes {
	changes := maps.Clone(state.Changes)
	maps.DeleteFunc(changes, func(key string, v any) bool { return (key == "newfile" || key == "cmd") && v == state.Name })
	return changes
}

// output shows a program's result as a shell would.
func (t *nodeText) output(state report.State) {
	for _, stream := range []string{"stdout", "stderr"} {
		text, _ := state.Changes[stream].(string)
		t.lines(stateIndent, text)
	}
	if state.Status != report.Changed && state.Status != report.OK {
		fmt.Fprintf(t, "%s%s\n", stateIndent, t.Paint(styleOf(state.Status), console.Line(state.Comment)))
	}
}

func (t *nodeText) lines(indent, text string) {
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		fmt.Fprintf(t, "%s%s\n", indent, console.Text(line))
	}
}

// diff shows a carriage return, unlike lines: it may be all that changed.
func (t *nodeText) diff(indent, text string) {
	inHunk := false
	for line := range strings.Lines(text) {
		style := console.Plain
		switch {
		case strings.HasPrefix(line, "@@"):
			style, inHunk = console.Cyan, true
		case !inHunk && (strings.HasPrefix(line, "---") || strings.HasPrefix(line, "+++")):
			continue // the state's line names the file already
		case strings.HasPrefix(line, "+"):
			style = console.Green
		case strings.HasPrefix(line, "-"):
			style = console.Red
		}
		fmt.Fprintf(t, "%s%s\n", indent, t.Paint(style, console.Text(strings.TrimSuffix(line, "\n"))))
	}
}

func (t *nodeText) changes(indent string, changes report.Changes) {
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		if _, isText := changes[key].(string); key != "diff" || !isText {
			t.change(indent, key, changes[key])
		}
	}
	if diff, ok := changes["diff"].(string); ok {
		t.diff(indent, diff)
	}
}

func (t *nodeText) change(indent, key string, v any) {
	heading := indent + t.Paint(console.Faint, console.Line(key)+":")
	nested, isMap := v.(map[string]any)
	before, hasOld := nested["old"]
	after, hasNew := nested["new"]
	switch {
	case hasOld && hasNew && len(nested) == 2:
		fmt.Fprintf(t, "%s %s -> %s\n", heading, t.Paint(console.Red, inline(before)), t.Paint(console.Green, inline(after)))
	case isMap:
		fmt.Fprintln(t, heading)
		t.changes(indent+"  ", nested)
	case v == "", key == "pid", key == "retcode" && inline(v) == "0":
	default:
		if text, ok := v.(string); ok && strings.Contains(text, "\n") {
			fmt.Fprintln(t, heading)
			t.lines(indent+"  ", text)
		} else {
			fmt.Fprintln(t, heading, inline(v))
		}
	}
}

func inline(v any) string {
	if v == nil || v == "" {
		return "(none)"
	}
	if text, ok := v.(string); ok {
		return console.Line(text)
	}
	data, err := report.JSON(v, "")
	if err != nil {
		return console.Line(fmt.Sprint(v))
	}
	var compact strings.Builder
	for line := range strings.Lines(string(data)) {
		compact.WriteString(strings.TrimSpace(line))
		if strings.HasSuffix(line, ",\n") {
			compact.WriteByte(' ')
		}
	}
	return console.Line(compact.String())
}

func (t *nodeText) problems(style console.Style, kind string, problems diag.List) {
	for _, problem := range problems {
		first, rest, _ := strings.Cut(problem.Error(), "\n")
		fmt.Fprintf(t, "%s%s %s\n", stateIndent, t.Paint(style, kind), console.Text(first))
		t.lines(detailIndent, rest)
	}
}
