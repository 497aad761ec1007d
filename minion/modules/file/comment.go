package file

import (
	"context"
	"fmt"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/re"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

// commenting is the arguments of file.comment and file.uncomment.
type commenting struct {
	editing
	Regex string `arg:"regex,required" doc:"A Python regular expression that matches the start of the lines, without the comment mark."`
	Char  string `arg:"char" doc:"The comment mark."`
}

func newCommenting() commenting { return commenting{editing: newEditing(), Char: "#"} }

// toggle comments or uncomments the lines that match. It fails if there are none either way, unless that is allowed.
func (c *commenting) toggle(ctx context.Context, env *state.Env, commentOut, mayLack bool) (state.Plan, error) {
	pattern, err := re.CompileContext(ctx, c.Regex, 0)
	if err != nil {
		return state.Plan{}, &arguments.Error{Name: "regex", Err: err}
	}
	mark := c.Char
	if commentOut { // whole lines in front of the mark are a note above the comment
		mark = mark[strings.LastIndex(mark, "\n")+1:]
	}
	mark = strings.TrimLeft(mark, " \t") // as it is found again, behind a line's indentation
	if mark == "" {
		return state.Plan{}, arguments.Invalid("char", "it is empty")
	} else if err := edit.OneLine("char", mark); err != nil {
		return state.Plan{}, err
	}
	return c.edit(ctx, env, false, func(text string) (string, error) {
		var edited strings.Builder
		char := strings.ReplaceAll(strings.ReplaceAll(c.Char, "\r\n", "\n"), "\n", lineEnd(text))
		found := false
		for line := range strings.Lines(text) {
			toggled, forms := uncommented(line, c.Char, mark)
			if commentOut {
				toggled, forms = commented(line, char, mark)
			}
			matched, err := matchesAny(pattern, forms...)
			if err != nil {
				return "", err
			}
			if matched {
				line, found = toggled, true
			}
			edited.WriteString(line)
		}
		if !found && !mayLack {
			return "", fmt.Errorf("no line of %s matches %s, as it stands or behind one %s at its start", c.Name, c.Regex, mark)
		}
		return edited.String(), nil
	})
}

// commented returns a line as a comment, and the forms of it that the pattern may match.
func commented(line, char, mark string) (string, []string) {
	indented := strings.TrimLeft(line, " \t")
	if bare := withoutMarks(indented, mark); bare != indented {
		return line, []string{trimLineEnd(line), trimLineEnd(bare), strings.TrimSpace(bare)}
	}
	// A line in force must match as it stands: an indented one may belong to a block, such as sshd's Match.
	return char + line, []string{trimLineEnd(line)}
}

// uncommented is the reverse of commented. The pattern must match behind one mark in the first column:
// more marks make a heading, and an indented comment belongs to a block.
func uncommented(line, char, mark string) (string, []string) {
	unindented := line
	if strings.HasPrefix(line, char) { // which may itself be indented
		unindented = line[len(char)-len(mark):]
	}
	rest, marked := strings.CutPrefix(trimLineEnd(unindented), mark)
	forms := []string{rest, strings.TrimLeft(rest, " \t")}
	if !marked {
		return line, append(forms, strings.TrimSpace(rest))
	}
	return withoutMarks(unindented, mark), forms
}

func withoutMarks(line, mark string) string {
	for strings.HasPrefix(line, mark) {
		line = line[len(mark):]
	}
	return line
}

func matchesAny(pattern *re.Regexp, texts ...string) (bool, error) {
	for _, text := range texts {
		if match, err := pattern.Match(text); match != nil || err != nil {
			return match != nil, err
		}
	}
	return false, nil
}

type comment struct {
	commenting
	IgnoreMissing bool `arg:"ignore_missing" doc:"Succeed if no line matches."`
}

func newComment() state.Function { return &comment{commenting: newCommenting()} }

func (c *comment) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return c.toggle(ctx, env, true, c.IgnoreMissing)
}

type uncomment struct{ commenting }

func newUncomment() state.Function { return &uncomment{newCommenting()} }

func (u *uncomment) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return u.toggle(ctx, env, false, false)
}
