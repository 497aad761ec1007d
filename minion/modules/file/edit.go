package file

import (
	"cmp"
	"context"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// editing is the arguments of a state that changes part of an existing file.
type editing struct {
	Name        string       `arg:"name" doc:"The file's absolute path."`
	ShowChanges bool         `arg:"show_changes" doc:"False hides the diff. An explicit True shows a private file's to everyone."`
	Backup      backupSuffix `arg:"backup" doc:"A suffix keeps the old version beside the file, False keeps none; by default it goes to the minion's data folder."`

	owner   files.Owner
	mode    state.Mode
	creates bool // a missing file is created
	isNew   bool // set by edit: the file is missing
}

func newEditing() editing { return editing{ShowChanges: true} }

// edit proposes what change makes of the file's text. A missing file is an error, unless it is created or mayLack.
func (e *editing) edit(ctx context.Context, env *state.Env, mayLack bool, change func(text string) (string, error)) (state.Plan, error) {
	name, err := files.Path(ctx, env, "name", e.Name)
	if err != nil {
		return state.Plan{}, err
	}
	info, err := env.Host.Stat(name)
	switch e.isNew = host.IsMissing(err); {
	case e.isNew && e.creates:
	case e.isNew && mayLack:
		return state.Plan{Comment: name + " does not exist", Unsure: env.MayCreate(name)}, nil
	case e.isNew:
		return state.Plan{}, state.Missing("%s does not exist", name)
	case err != nil:
		return state.Plan{}, err
	}
	spec := files.Spec{Path: name, Owner: e.owner, Mode: e.mode, HideDiff: !e.ShowChanges, CreateEmpty: true}
	changes, err := files.Edit(env, spec, func(text string) (string, error) {
		body := strings.TrimPrefix(text, "\ufeff") // a byte order mark is no part of the first line
		edited, err := change(body)
		edited = text[:len(text)-len(body)] + edited
		if err == nil && edited != text && !e.isNew {
			err = e.Backup.keep(env, name, info, host.Text(text))
		}
		return edited, cmp.Or(context.Cause(ctx), err)
	})
	return planned(name, changes, err)
}

func trimLineEnd(line string) string { return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") }

// lineEnd returns the line ending that a text uses, so that added lines match it.
func lineEnd(text string) string {
	if first, _, found := strings.Cut(text, "\n"); found && strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// terminated returns text with every line ended by end, the last one too.
func terminated(text, end string) string {
	var lines strings.Builder
	for line := range strings.Lines(text) {
		lines.WriteString(trimLineEnd(line) + end)
	}
	return lines.String()
}

// plainLines returns a file's text without what differs between editors, for comparing lines.
func plainLines(text string) string { return terminated(strings.TrimPrefix(text, "\ufeff"), "\n") }

// appendLines adds lines to a text whose own last line may be unfinished.
func appendLines(text, lines string) string {
	end := lineEnd(text)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += end
	}
	return text + terminated(lines, end)
}

// prependLines adds lines in front of a text, but behind its byte order mark.
func prependLines(text, lines string) string {
	rest := strings.TrimPrefix(text, "\ufeff")
	return text[:len(text)-len(rest)] + terminated(lines, lineEnd(text)) + rest
}
