package file

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

// patch runs the program patch on copies, and proposes what it makes of them. So its work can be previewed and undone,
// and a patch that fails half way changes nothing.
type patch struct {
	Name string `arg:"name" doc:"The absolute path of the file, or of the folder that the patch's paths start from."`
	source.Spec
	source.Template
	Options     patchOptions `arg:"options" doc:"Options of the program patch, of those that say how to match: -p, -F, -l, -R, -E, --binary and the formats."`
	Strip       int          `arg:"strip" doc:"For a folder, how many parts to drop from the start of the patch's paths."`
	RejectFile  string       `arg:"reject_file" doc:"The absolute path at which to keep the hunks that do not apply."`
	ShowChanges bool         `arg:"show_changes" doc:"False hides the diff. An explicit True shows a private file's to everyone."`
}

func newPatch() state.Function { return &patch{ShowChanges: true} }

func (p *patch) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	name, err := files.Path(ctx, env, "name", p.Name)
	if err == nil && p.RejectFile != "" {
		p.RejectFile, err = files.Absolute("reject_file", p.RejectFile)
	}
	if err != nil {
		return state.Plan{}, err
	}
	if p.Options.strip != nil {
		p.Strip = *p.Options.strip
	}
	if p.Strip < 0 {
		return state.Plan{}, arguments.Invalid("strip", "it is negative")
	}
	text, err := p.text(ctx, env, name)
	if err != nil {
		return state.Plan{}, err
	}
	info, err := env.Host.Stat(name)
	switch {
	case host.IsMissing(err):
		return state.Plan{}, state.Missing("%s does not exist", name)
	case err != nil:
		return state.Plan{}, err
	case env.Host.Staged():
		return state.Plan{}, host.ErrStaged
	}
	copies := &patchCopies{env: env, root: name, options: p.Options, strip: p.Strip}
	names := patchedNames(text, p.Strip)
	if !info.IsDir() {
		if name, err = env.Host.Resolve(name); err != nil {
			return state.Plan{}, err
		}
		copies.root, copies.only = path.Split(name)
		names = []string{copies.only}
	}
	defer copies.remove()
	if err := copies.make(text, names); err != nil {
		return state.Plan{}, err
	}
	return p.decide(ctx, env, copies, name)
}

func (p *patch) text(ctx context.Context, env *state.Env, name string) (string, error) {
	p.Target = name
	found, err := p.Find(ctx, env)
	if err == nil {
		found, err = p.Render(ctx, env, found, value.NewDict("name", p.Name))
	}
	if err == nil {
		found, err = found.Fetched(env)
	}
	if err != nil {
		return "", err
	}
	text, err := found.Content.Read()
	if text = strings.TrimPrefix(text, "\ufeff"); err == nil && strings.TrimSpace(text) == "" {
		err = arguments.Invalid("source", "the patch is empty")
	}
	return text, err
}

func (p *patch) decide(ctx context.Context, env *state.Env, copies *patchCopies, name string) (state.Plan, error) {
	attempt, applied, err := copies.try(ctx)
	switch {
	case err != nil:
		return state.Plan{}, err
	case applied:
		return state.Plan{Comment: name + " has the patch already"}, nil
	case attempt.Code != 0:
		return p.rejected(env, copies, name, attempt.Stdout)
	}
	changes, err := copies.propose(!p.ShowChanges)
	if own, ok := changes[name].(report.Changes); ok && copies.only != "" {
		changes = own
	}
	return planned(name, changes, err)
}

func (p *patch) rejected(env *state.Env, copies *patchCopies, name, output string) (state.Plan, error) {
	failure := fmt.Sprintf("the patch does not apply to %s, so nothing is patched", name)
	if p.ShowChanges && !env.Sensitive() { // patch quotes the lines before a hunk that it cannot place
		if p.RejectFile == "" {
			output = strings.ReplaceAll(output, " -- saving rejects to file "+copies.rejectFile(), "")
		}
		failure += ":\n" + strings.ReplaceAll(strings.TrimSpace(output), copies.rejectFile(), p.RejectFile)
	}
	if env.DryRun && env.UnknownEffects != "" {
		return state.Plan{Comment: "Patch " + name, Unsure: "without the earlier changes, " + failure}, nil
	}
	rejects := copies.rejects()
	if p.RejectFile == "" || rejects == "" {
		return state.Plan{}, errors.New(failure)
	}
	_, err := files.Put(env, files.Spec{Path: p.RejectFile, Mode: files.Mode(0o600), HideDiff: true}, host.Text(rejects))
	return state.Plan{Comment: failure, Failure: failure}, err
}
