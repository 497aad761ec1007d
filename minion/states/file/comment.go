package file

import (
	"context"
	"fmt"
	"strings"

	"kmaster/internal/pyre"
	"kmaster/minion/internal/edit"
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
	pattern, err := pyre.CompileContext(ctx, c.Regex, 0)
	if err != nil {
		return state.Plan{}, &state.ArgumentError{Name: "regex", Err: err}
	}
	mark := strings.TrimLeft(c.Char, " \t") // as it is found again, behind a line's indentation
	if mark == "" {
		return state.Plan{}, state.Invalid("char", "it is empty")
	} else if err := edit.OneLine("char", mark); err != nil {
		return state.Plan{}, err
	}
	return c.edit(ctx, env, false, func(text string) (string, error) {
		var edited strings.Builder
		found := false
		for line := range strings.Lines(text) {
			indented := strings.TrimLeft(line, " \t")
			bare := indented
			for strings.HasPrefix(bare, mark) {
				bare = bare[len(mark):]
			}
			commented := bare != indented
			// A line in force must match as it stands: an indented one may belong to a block, such as sshd's Match.
			forms := []string{trimLineEnd(line)}
			if commented || !commentOut {
				forms = append(forms, trimLineEnd(bare), strings.TrimSpace(bare))
			}
			matched, err := matchesAny(pattern, forms...)
			if err != nil {
				return "", err
			}
			found = found || matched
			switch {
			case matched && commentOut && !commented:
				line = c.Char + line
			case matched && !commentOut && commented:
				line = line[:len(line)-len(indented)] + bare
			}
			edited.WriteString(line)
		}
		if !found && !mayLack {
			return "", fmt.Errorf("no line of %s matches %s", c.Name, c.Regex)
		}
		return edited.String(), nil
	})
}

func matchesAny(pattern *pyre.Regexp, texts ...string) (bool, error) {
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
