// Package cloudconfig has the state that #cloud-config files need where Salt's would alter a text.
package cloudconfig

import (
	"context"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// Definitions lists the cloudconfig functions.
func Definitions() []state.Definition {
	return []state.Definition{{
		Name: "cloudconfig.written", Summary: "Writes or appends exact bytes, for write_files in a #cloud-config file.",
		New: func() state.Function { return &written{} }, Reach: state.Files,
	}}
}

type written struct {
	Name     string `arg:"name" doc:"The file's absolute path. Missing folders are created."`
	Contents string `arg:"contents,required" doc:"The bytes."`
	Append   bool   `arg:"append" doc:"Add them at the end, unless the file holds them in one piece."`
	files.Ownership
	Mode state.Mode `arg:"mode" doc:"The mode in octal."`
}

func (w *written) Plan(ctx context.Context, env *state.Env) (plan state.Plan, err error) {
	path, err := files.Absolute("name", w.Name)
	if err != nil {
		return plan, err
	}
	owner, err := w.Resolve(ctx, env)
	if err != nil {
		return plan, err
	}
	text := w.Contents
	if w.Append {
		old, err := env.Host.ReadFile(path)
		if err != nil && !host.IsMissing(err) {
			return plan, err
		} else if err != nil {
			plan.Unsure = env.MayCreate(path)
		}
		text = appendOnce(old, w.Contents)
	}
	spec := files.Spec{Path: path, Owner: owner, Mode: w.Mode, MakeDirs: true, DirMode: files.Mode(0o755)}
	plan.Changes, err = files.Put(env, spec, host.Text(text))
	plan.Comment = path + " is up to date"
	if len(plan.Changes) > 0 {
		plan.Comment = "Update " + path
	}
	return plan, err
}

// appendOnce keeps whole lines on lines of their own, so a copy within a comment does not count.
func appendOnce(text, piece string) string {
	start := ""
	if strings.HasSuffix(piece, "\n") && piece[0] != '\n' {
		start = "\n"
	}
	switch {
	case strings.Contains(start+text, start+piece):
		return text
	case text == "" || strings.HasSuffix(text, start):
		return text + piece
	}
	return text + start + piece
}
