package file

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/re"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

type line struct {
	editing
	Mode     string  `arg:"mode,required" doc:"ensure, replace, delete or insert."`
	Content  *string `arg:"content" doc:"The line, or several."`
	Match    string  `arg:"match" doc:"A regular expression or a text in the line to replace or delete; by default the content."`
	Location string  `arg:"location" doc:"For insert: start or end."`
	Before   string  `arg:"before" doc:"A regular expression or a text in the one line that must follow."`
	After    string  `arg:"after" doc:"A regular expression or a text in the one line that must precede."`
	Indent   bool    `arg:"indent" doc:"Indent the line like its neighbour."`
	Quiet    bool    `arg:"quiet" doc:"Succeed if the file does not exist."`
	Create   bool    `arg:"create" doc:"Create the file if it does not exist."`
	files.Ownership
	FileMode state.Mode `arg:"file_mode" doc:"The file's mode in octal."`
}

func newLine() state.Function { return &line{editing: newEditing(), Indent: true} }

func (l *line) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	l.Mode, l.Location = strings.ToLower(strings.TrimSpace(l.Mode)), strings.ToLower(strings.TrimSpace(l.Location))
	change := map[string]func(context.Context, []string) ([]string, error){
		"delete": l.delete, "replace": l.replace, "insert": l.insert, "ensure": l.ensure,
	}[l.Mode]
	switch {
	case change == nil:
		return state.Plan{}, arguments.Invalid("mode", "want ensure, replace, delete or insert")
	case l.Content == nil && (l.Mode != "delete" || l.Match == ""):
		return state.Plan{}, arguments.Invalid("content", "this argument is required")
	case l.Match == "" && l.content() == "" && (l.Mode == "delete" || l.Mode == "replace"):
		return state.Plan{}, arguments.Invalid("content", "it is empty, and would match every line; give match")
	case l.Match == "" && l.height() > 1 && (l.Mode == "delete" || l.Mode == "replace"):
		return state.Plan{}, arguments.Invalid("content", "it has several lines, and would match none; give match")
	case l.Match == "":
		l.Match = l.content()
	}
	var err error
	l.owner, err = l.Resolve(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	l.mode, l.creates = l.FileMode, l.Create
	return l.edit(ctx, env, l.Quiet, func(text string) (string, error) {
		before := slices.Collect(strings.Lines(text))
		after, err := change(ctx, slices.Clone(before))
		if err != nil || slices.Equal(before, after) {
			return text, err
		}
		return joinLines(after, lineEnd(text)), nil
	})
}

func (l *line) content() string {
	if l.Content == nil {
		return ""
	}
	return strings.TrimRight(*l.Content, "\r\n")
}

// height is the number of the content's lines.
func (l *line) height() int { return 1 + strings.Count(l.content(), "\n") }

// joinLines ends the lines that lack an ending, and leaves the others as they are.
func joinLines(lines []string, end string) string {
	var text strings.Builder
	for _, line := range lines {
		if !strings.HasSuffix(line, "\n") {
			line = terminated(line+"\n", end)
		}
		text.WriteString(line)
	}
	return text.String()
}

// findLines returns the positions of the lines that hold a text, or match it as a regular expression.
func findLines(ctx context.Context, lines []string, sought string) ([]int, error) {
	pattern, invalid := re.CompileContext(ctx, sought, 0)
	var found []int
	for i, line := range lines {
		matched := strings.Contains(line, sought)
		if !matched && invalid == nil {
			match, err := pattern.Search(trimLineEnd(line))
			if err != nil {
				return nil, err
			}
			matched = match != nil
		}
		if matched {
			found = append(found, i)
		}
	}
	return found, nil
}

// anchor returns the position of the one line that before or after names, or -1 if the argument is not given.
func anchor(ctx context.Context, lines []string, argument, sought string) (int, error) {
	if sought == "" {
		return -1, nil
	}
	found, err := findLines(ctx, lines, sought)
	if err == nil && len(found) != 1 {
		err = fmt.Errorf("%s: %d lines match, and there must be exactly one", argument, len(found))
	}
	if err != nil {
		return 0, err
	}
	return found[0], nil
}

// like returns the content, indented as its neighbour is.
func (l *line) like(neighbour string) string {
	if !l.Indent {
		return l.content()
	}
	return neighbour[:len(neighbour)-len(strings.TrimLeft(neighbour, " \t"))] + strings.TrimLeft(l.content(), " \t")
}

// startsAt reports whether the content stands in the lines from a position on, however it is indented.
func (l *line) startsAt(lines []string, at int) bool {
	want := strings.Split(l.content(), "\n")
	return at >= 0 && at+len(want) <= len(lines) && slices.EqualFunc(lines[at:at+len(want)], want, func(a, b string) bool {
		return strings.TrimSpace(a) == strings.TrimSpace(b)
	})
}

func (l *line) endsAt(lines []string, at int) bool { return l.startsAt(lines, at+1-l.height()) }

// covers reports whether a line is a part of the content.
func (l *line) covers(lines []string, at int) bool {
	for above := range l.height() {
		if l.startsAt(lines, at-above) {
			return true
		}
	}
	return false
}

func (l *line) delete(ctx context.Context, lines []string) ([]string, error) {
	found, err := findLines(ctx, lines, l.Match)
	for _, at := range found {
		lines[at] = ""
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" }), err
}

func (l *line) replace(ctx context.Context, lines []string) ([]string, error) {
	found, err := findLines(ctx, lines, l.Match)
	if len(found) == 0 || (l.height() > 1 && l.covers(lines, found[0])) {
		return lines, err
	}
	if old := lines[found[0]]; trimLineEnd(old) != l.like(old) {
		lines[found[0]] = l.like(old)
	}
	return lines, err
}

func (l *line) insert(ctx context.Context, lines []string) ([]string, error) {
	switch last := len(lines) - 1; {
	case l.Location == "":
		return l.place(ctx, lines, false)
	case l.Location != "start" && l.Location != "end":
		return nil, arguments.Invalid("location", "want start or end")
	case l.Location == "start" && l.startsAt(lines, 0), l.Location == "end" && l.endsAt(lines, last):
		return lines, nil
	case l.Location == "start" || last < 0:
		return slices.Insert(lines, 0, l.content()), nil
	default:
		return append(lines, l.like(lines[last])), nil
	}
}

func (l *line) ensure(ctx context.Context, lines []string) ([]string, error) {
	return l.place(ctx, lines, true)
}

// place puts the line next to its anchors. If it may replace, it takes the place of the one line between two anchors.
func (l *line) place(ctx context.Context, lines []string, mayReplace bool) ([]string, error) {
	after, err := anchor(ctx, lines, "after", l.After)
	if err != nil {
		return nil, err
	}
	before, err := anchor(ctx, lines, "before", l.Before)
	switch both := after >= 0 && before >= 0; {
	case err != nil:
		return nil, err
	case after < 0 && before < 0:
		return nil, arguments.Invalid("mode", "%s needs before or after to say where the line goes", l.Mode)
	case both && before <= after:
		return nil, fmt.Errorf("before: its line in %s does not come after that of after", l.Name)
	case (after >= 0 && l.startsAt(lines, after+1)) || l.endsAt(lines, before-1):
		return lines, nil
	case both && mayReplace && before == after+2:
		lines[after+1] = l.like(lines[after])
		return lines, nil
	case both && mayReplace && before > after+2:
		return nil, fmt.Errorf("%s has more than one line between after and before", l.Name)
	case mayReplace && before > 0: // Salt's ensure indents like the line above, and its insert like the one below
		return slices.Insert(lines, before, l.like(lines[before-1])), nil
	case before >= 0:
		return slices.Insert(lines, before, l.like(lines[before])), nil
	}
	return slices.Insert(lines, after+1, l.like(lines[after])), nil
}
