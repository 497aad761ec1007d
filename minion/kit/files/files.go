// Package files plans the file changes that many state functions share: writing, editing, owners, modes and parents.
package files

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/base/keyscan"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// Spec is where a file goes and what it looks like. What is not given stays as it is.
type Spec struct {
	Path     string
	Owner    Owner
	Mode     state.Mode
	MakeDirs bool
	DirMode  state.Mode // of the parents that are made; by default it follows from Mode
	HideDiff bool
	NoFollow bool // replace a link at Path, rather than write to where it leads

	// For Edit:
	Encoding    Encoding
	CreateEmpty bool // create a missing file even if it gets no text
}

// Mode returns a mode argument with the given bits.
func Mode(bits fs.FileMode) state.Mode { return state.Mode{Bits: bits & host.ModeBits, Given: true} }

// Absolute checks the path in a state's argument, and cleans it.
func Absolute(argument, name string) (string, error) {
	if !path.IsAbs(name) || strings.ContainsRune(name, 0) {
		return "", arguments.Invalid(argument, "%q is not an absolute path", name)
	}
	return path.Clean(name), nil
}

// Put proposes that the file has this content, and returns the changes: none if it has already.
func Put(env *state.Env, spec Spec, content host.Content) (report.Changes, error) {
	return PutUnless(env, spec, content, content.Equal)
}

// PutUnless is Put with the caller's own test of whether an existing file's content will do.
func PutUnless(env *state.Env, spec Spec, content host.Content, willDo func(host.Content) (bool, error)) (report.Changes, error) {
	target := spec.Path
	info, err := env.Host.Lstat(target)
	if err == nil && info.IsLink() && !spec.NoFollow {
		if target, err = env.Host.Resolve(target); err == nil {
			info, err = env.Host.Lstat(target)
		}
	}
	switch {
	case host.IsMissing(err) || (err == nil && info.IsLink()):
		return create(env, spec, target, content)
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder", spec.Path)
	}
	old, err := env.Host.Open(target)
	if err != nil {
		return nil, err
	}
	if same, err := willDo(old); err != nil {
		return nil, err
	} else if same {
		return SetAttributes(env, target, info, spec.Owner, spec.Mode)
	}
	changes := attributeChanges(info, spec.Owner, spec.Mode)
	changes["diff"] = HiddenDiff
	if !spec.HideDiff {
		env.Quotes(spec.Path)
		if changes["diff"], err = Diff(spec.Path, &old, content); err != nil {
			return nil, err
		}
	}
	return changes, env.Host.Propose(host.WriteFile{
		Path: target, Content: content, Mode: spec.Mode.Or(info.Mode & host.ModeBits), Owner: spec.Owner.IDs().Or(info.Owner),
	})
}

func create(env *state.Env, spec Spec, target string, content host.Content) (report.Changes, error) {
	dirMode := spec.DirMode
	if !dirMode.Given && spec.Mode.Given {
		dirMode = Mode(searchable(spec.Mode.Bits))
	}
	if err := MakeParents(env, target, spec.MakeDirs, spec.Owner, dirMode); err != nil {
		return nil, err
	}
	mode := spec.Mode.Or(0o666 &^ env.Umask)
	if !spec.Mode.Given && mode&0o077 != 0 && (env.MadeFromSecret(content) || keyscan.Holds(content.Size, content.Open)) {
		mode &= 0o600
		env.Note("A new file with a secret or a private key is for its owner alone, unless the state gives a mode")
	}
	changes := report.Changes{"newfile": spec.Path, "mode": state.Octal(mode), "diff": "New file"}
	if !spec.HideDiff {
		env.Quotes(spec.Path)
	}
	// Salt never shows a new file's text, so trees do not think to hide that of a private one.
	if !spec.HideDiff && (mode&0o004 != 0 || env.Publishes) {
		var err error
		if changes["diff"], err = Diff(spec.Path, nil, content); err != nil {
			return nil, err
		}
	}
	return changes, env.Host.Propose(host.WriteFile{Path: target, Content: content, Mode: mode, Owner: spec.Owner.IDs()})
}

// searchable lets whoever has any right to a file enter its folder.
func searchable(mode fs.FileMode) fs.FileMode {
	mode = mode.Perm()
	for _, class := range []fs.FileMode{0o700, 0o070, 0o007} {
		if mode&class != 0 {
			mode |= class & 0o111
		}
	}
	return mode
}

// MakeParents proposes the missing folders above a path. Unless allowed, a missing one is an error,
// except on a staged node, which lacks even the folders that every system has.
func MakeParents(env *state.Env, name string, allowed bool, owner Owner, mode state.Mode) error {
	parent, err := env.Host.Resolve(path.Dir(name))
	if err != nil {
		return err
	}
	info, err := env.Host.Stat(parent)
	switch {
	case err == nil && !info.IsDir():
		return fmt.Errorf("%s is not a folder", parent)
	case !host.IsMissing(err):
		return err
	case !allowed && !env.Host.Staged():
		return state.Missing("the parent folder %s does not exist; set makedirs: True to create it", parent)
	case !allowed:
		owner, mode = Owner{}, state.Mode{}
	}
	if err := MakeParents(env, parent, true, owner, mode); err != nil {
		return err
	}
	return env.Host.Propose(host.MakeDir{Path: parent, Mode: FolderMode(env, parent, mode), Owner: owner.IDs()})
}

// FolderMode returns the mode of a new folder. If none is given it has its parent's setgid bit, as after mkdir.
func FolderMode(env *state.Env, name string, mode state.Mode) fs.FileMode {
	parent, _ := env.Host.Stat(path.Dir(name)) // proposing the folder reports a fault
	return mode.Or(0o777&^env.Umask | parent.Mode&fs.ModeSetgid)
}

// SetAttributes proposes the owner and mode of an existing path, and returns the changes.
func SetAttributes(env *state.Env, name string, info host.Info, owner Owner, mode state.Mode) (report.Changes, error) {
	changes := attributeChanges(info, owner, mode)
	if len(changes) == 0 {
		return nil, nil
	}
	return changes, env.Host.Propose(host.SetAttributes{Path: name, Mode: mode.Or(info.Mode & host.ModeBits), Owner: owner.IDs()})
}

func attributeChanges(info host.Info, owner Owner, mode state.Mode) report.Changes {
	changes := report.Changes{}
	want := owner.IDs().Or(info.Owner)
	if want.UID != info.Owner.UID {
		changes["user"] = owner.names.User
	}
	if want.GID != info.Owner.GID {
		changes["group"] = owner.names.Group
	}
	if mode.Given && !info.IsLink() && mode.Bits != info.Mode&host.ModeBits {
		changes["mode"] = state.Octal(mode.Bits)
	}
	return changes
}

// Edit proposes what change makes of a file's text. A missing file reads as empty, and is created only if
// change returns some text.
func Edit(env *state.Env, spec Spec, change func(text string) (string, error)) (report.Changes, error) {
	env.Quotes(spec.Path)
	text, err := env.Host.ReadFile(spec.Path)
	missing := host.IsMissing(err)
	if err != nil && !missing {
		return nil, err
	}
	if text, err = spec.Encoding.Decode(text); err != nil {
		return nil, fmt.Errorf("%s: %w", spec.Path, err)
	}
	if err := CheckText(spec.Path, text); err != nil {
		return nil, err
	}
	edited, err := change(text)
	if err != nil || (missing && edited == "" && !spec.CreateEmpty) {
		return nil, err
	}
	data, err := spec.Encoding.Encode(edited, EncodingErrors{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", spec.Path, err)
	}
	changes, err := PutUnless(env, spec, host.Text(data), func(host.Content) (bool, error) { return edited == text, nil })
	if err == nil && !spec.Encoding.IsUTF8() && !spec.HideDiff && !missing && edited != text {
		changes["diff"], err = Diff(spec.Path, new(host.Text(text)), host.Text(edited))
	}
	return changes, err
}

// Walk visits everything below a folder, parents first and without following links.
// The depth of the folder's own entries is 0. Returning fs.SkipDir passes over a folder's content.
func Walk(view host.View, dir string, visit func(name string, info host.Info, depth int) error) error {
	var walk func(dir string, depth int) error
	walk = func(dir string, depth int) error {
		names, err := view.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, name := range names {
			name = path.Join(dir, name)
			info, err := view.Lstat(name)
			if err == nil {
				err = visit(name, info, depth)
			}
			if err == nil && info.IsDir() {
				err = walk(name, depth+1)
			}
			if err != nil && err != fs.SkipDir { //nolint:errorlint // never wrapped
				return err
			}
		}
		return nil
	}
	return walk(dir, 0)
}
