package file

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"kmaster/internal/base/shellquote"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/shell"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// destination is the arguments of a state that writes a whole file.
type destination struct {
	Name string `arg:"name" doc:"The file's absolute path."`
	files.Ownership
	Mode     state.Mode `arg:"mode" doc:"The mode in octal, or keep for the source's."`
	MakeDirs bool       `arg:"makedirs" doc:"Create missing parent folders."`
	DirMode  state.Mode `arg:"dir_mode" doc:"The mode of the parent folders that are created."`
	CheckCmd string     `arg:"check_cmd" doc:"A command that must accept the new content, whose temporary path is appended to it."`
	TmpDir   string     `arg:"tmp_dir" doc:"Where check_cmd's temporary file goes."`
	TmpExt   string     `arg:"tmp_ext" doc:"The ending of that file's name."`
	writing
}

// writing is the arguments for each file of a state that may write many.
type writing struct {
	Create      bool                 `arg:"create" doc:"False manages a file only if it exists."`
	ShowChanges bool                 `arg:"show_changes,show_diff" doc:"False hides the diff. An explicit True shows a private file's to everyone."`
	Backup      backupChoice         `arg:"backup" doc:"minion keeps each replaced version in the minion's data folder."`
	Encoding    files.Encoding       `arg:"encoding" doc:"The encoding in which text is written, such as latin-1 or utf-16; by default UTF-8."`
	OnError     files.EncodingErrors `arg:"encoding_errors" doc:"What becomes of a character that the encoding lacks: strict fails; also ignore and replace."`
}

func newDestination() destination { return destination{writing: newWriting()} }

func newWriting() writing { return writing{Create: true, ShowChanges: true} }

// encoded returns a source in the state's encoding. One that the state has not made from text is copied, and so must be in it already.
func (d *writing) encoded(env *state.Env, found source.Found, isText bool) (source.Found, error) {
	if d.Encoding.IsUTF8() {
		return found, nil
	}
	found, err := found.Fetched(env)
	if err != nil || found.Content.Size > host.MaxText {
		return found, err
	}
	text, err := found.Content.Read()
	if err != nil || !utf8.ValidString(text) || !isText && strings.Contains(text, "\x00") {
		return found, err
	}
	data, err := d.Encoding.Encode(text, d.OnError)
	switch {
	case err != nil || data == text:
		return found, err
	case !isText:
		return found, arguments.Invalid("encoding", "%s is in UTF-8, and would be copied as it is; set template: jinja to convert it", source.WithoutCredentials(found.URL))
	}
	return source.Found{URL: found.URL, Mode: found.Mode, Content: host.Text(data)}, nil
}

func (d *destination) spec(ctx context.Context, env *state.Env) (files.Spec, error) {
	path, err := files.Path(ctx, env, "name", d.Name)
	if err != nil {
		return files.Spec{}, err
	}
	owner, err := d.Resolve(ctx, env)
	return files.Spec{Path: path, Owner: owner, Mode: d.Mode, MakeDirs: d.MakeDirs, DirMode: d.DirMode, HideDiff: !d.ShowChanges}, err
}

func notCreated(env *state.Env, path string) state.Plan {
	return state.Plan{Comment: path + " does not exist, and create is False", Unsure: env.MayCreate(path)}
}

// write proposes the content, behind check_cmd and after a backup where those are asked for.
func (d *destination) write(ctx context.Context, env *state.Env, spec files.Spec, found source.Found) (state.Plan, error) {
	old, err := env.Host.Open(spec.Path)
	exists, same := err == nil, false
	if exists && (!spec.NoFollow || !isLink(env, spec.Path)) {
		same, err = found.Matches(old)
		if err != nil {
			return state.Plan{}, err
		}
	}
	unsure := ""
	if !same && d.CheckCmd != "" && !env.Host.Staged() {
		env.Quotes(spec.Path)
		if (spec.Mode.Given || !exists) && spec.Mode.Or(0o666&^env.Umask)&0o004 == 0 {
			env.QuotesPrivate() // a refused file never gets its mode
		}
		found, err = found.Fetched(env)
		if err == nil {
			unsure, err = d.runCheckCmd(ctx, env, spec, found.Content)
		}
		if err != nil {
			return state.Plan{}, err
		}
	}
	if exists && !same {
		if err := d.Backup.keep(env, spec.Path, old); err != nil {
			return state.Plan{}, err
		}
	}
	changes, err := files.PutUnless(env, spec, found.Content, func(host.Content) (bool, error) { return same, nil })
	plan, err := planned(spec.Path, changes, err)
	plan.Unsure = unsure
	return plan, err
}

func isLink(env *state.Env, name string) bool {
	info, err := env.Host.Lstat(name)
	return err == nil && info.IsLink()
}

// runCheckCmd puts check_cmd in front of the write. A dry run asks it at once, since it only reads;
// a refusal there is not final if the command would have found the host changed.
func (d *destination) runCheckCmd(ctx context.Context, env *state.Env, spec files.Spec, content host.Content) (unsure string, err error) {
	quiet := !d.ShowChanges || env.Sensitive()
	candidate := d.candidate(env, spec, quiet)
	check := func(ctx context.Context, run func(context.Context, process.Command) (process.Result, error)) error {
		var result process.Result
		err := candidate.with(content, func(name string) (err error) {
			result, err = run(ctx, shell.Options{}.Command(strings.TrimSpace(d.CheckCmd)+" "+shellquote.Quote(name)))
			return err
		})
		if err != nil {
			return err
		}
		if quiet {
			result.Stdout, result.Stderr = "", "" // checkers quote the line they refuse
		}
		if err := result.Err("check_cmd"); err != nil {
			return fmt.Errorf("the new content was refused: %w", err)
		}
		return nil
	}
	if !env.DryRun {
		env.Host.Act(host.Action{Harmless: true, Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			return host.Outcome{Unchanged: true}, check(ctx, live.Run)
		}})
		return "", nil
	}
	err = check(ctx, env.Host.Query)
	if err != nil && (env.Host.Pending("/") || env.Host.HasUnknownEffects(host.PackageContents) || env.Host.HasUnknownEffects(host.CommandEffects)) {
		return "without the earlier changes, " + err.Error(), nil
	}
	return "", err
}
