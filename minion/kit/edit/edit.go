// Package edit changes some lines of a configuration file and keeps the rest byte for byte.
package edit

import (
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// Line is a line without its ending.
type Line struct {
	Text    string
	end     string
	dropped bool
}

// Drop removes the line from its text. The other lines keep their numbers.
func (l *Line) Drop() { l.dropped = true }

// Drop drops each of the lines.
func Drop(lines []*Line) {
	for _, line := range lines {
		line.Drop()
	}
}

// Text is the lines of a file.
type Text struct {
	Lines    []*Line
	bom, end string
}

// Parse splits a text. Lines that are added later end as its first line does.
func Parse(text string) *Text {
	body := strings.TrimPrefix(text, "\ufeff")
	t := &Text{bom: text[:len(text)-len(body)], end: "\n"}
	for line := range strings.Lines(body) {
		bare := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		t.Lines = append(t.Lines, &Line{Text: bare, end: line[len(bare):]})
	}
	if len(t.Lines) > 0 && t.Lines[0].end == "\r\n" {
		t.end = "\r\n"
	}
	return t
}

// Insert puts lines in front of the one with the given number.
func (t *Text) Insert(at int, texts ...string) {
	added := make([]*Line, len(texts))
	for i, text := range texts {
		added[i] = &Line{Text: text, end: t.end}
	}
	t.Lines = slices.Insert(t.Lines, at, added...)
}

// Terminate gives a line an ending, if it is the last and lacks one.
func (t *Text) Terminate(line *Line) {
	if !strings.HasSuffix(line.end, "\n") {
		line.end = t.end
	}
}

// Append adds lines at the end.
func (t *Text) Append(texts ...string) { t.Insert(len(t.Lines), texts...) }

func (t *Text) String() string {
	kept := slices.DeleteFunc(slices.Clone(t.Lines), func(line *Line) bool { return line.dropped })
	var text strings.Builder
	text.WriteString(t.bom)
	for i, line := range kept {
		end := line.end
		if i < len(kept)-1 && !strings.HasSuffix(end, "\n") {
			end = t.end
		}
		text.WriteString(line.Text + end)
	}
	return text.String()
}

// Lines proposes what change makes of a file, which reads as empty if it is missing. The changes are a diff.
func Lines(env *state.Env, spec files.Spec, change func(*Text) error) (report.Changes, error) {
	return files.Edit(env, spec, func(old string) (string, error) {
		text := Parse(old)
		err := change(text)
		return text.String(), err
	})
}

// File is Lines for a state that does nothing else, with the whole plan.
func File(env *state.Env, path string, change func(*Text) error) (state.Plan, error) {
	return FileIn(env, path, files.Encoding{}, change)
}

// FileIn is File for a file in a given encoding.
func FileIn(env *state.Env, path string, encoding files.Encoding, change func(*Text) error) (plan state.Plan, err error) {
	if _, absence := env.Host.Stat(path); host.IsMissing(absence) {
		plan.Unsure = env.MayCreate(path)
	}
	plan.Changes, err = Lines(env, files.Spec{Path: path, Encoding: encoding}, change)
	plan.Comment = path + " is in the correct state"
	if len(plan.Changes) > 0 {
		plan.Comment = "Update " + path
	}
	return plan, err
}

// Configured returns the path that a grain or a pillar key such as hosts.file gives, or else the usual one.
func Configured(env *state.Env, key, usual string) (string, error) {
	node := env.Renderer.Node()
	for _, data := range []*value.Dict{node.Grains, node.Pillar} {
		if path, found := value.Traverse(data, key, ":"); found {
			return files.Absolute(key, value.Str(path))
		}
	}
	return usual, nil
}
