package x509

import (
	"context"
	"encoding/pem"
	"strings"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
	"kmaster/minion/store"
)

// output is the arguments for the file that a state keeps.
type output struct {
	Name string `arg:"name" doc:"The file's absolute path."`
	files.Ownership
	Mode           state.Mode  `arg:"mode" doc:"Its mode. A new private key has 0400."`
	MakeDirs       bool        `arg:"makedirs" doc:"Create the folders above it."`
	DirMode        state.Mode  `arg:"dir_mode" doc:"The mode of those."`
	Create         bool        `arg:"create" doc:"False does nothing if the file does not exist."`
	FollowSymlinks bool        `arg:"follow_symlinks" doc:"False replaces a link, instead of writing to where it leads."`
	Backup         value.Value `arg:"backup" doc:"minion or True keeps what is replaced, in the data folder."`
	Encoding       string      `arg:"encoding" doc:"pem or der."`
}

func newOutput() output { return output{Create: true, FollowSymlinks: true, Encoding: "pem"} }

// maker returns the text for the file, given what that holds; and what is amiss with that, if the two differ.
type maker func(old string, spec *files.Spec) (text string, reasons []string, err error)

// plan reports reasons and never text, so that it quotes no key and is the same in a dry run.
func (o *output) plan(ctx context.Context, env *state.Env, what string, produce maker) (state.Plan, error) {
	name, err := files.Absolute("name", o.Name)
	if err != nil {
		return state.Plan{}, err
	} else if o.Encoding != "pem" && o.Encoding != "der" {
		return state.Plan{}, arguments.Unsupported("encoding", "%s is not supported; use pem or der", o.Encoding)
	}
	old, err := readSmall(env.Host.View, name)
	exists := err == nil
	if !exists && !host.IsMissing(err) {
		return state.Plan{}, err
	} else if !exists && !o.Create {
		return state.Plan{Comment: name + " does not exist, and create is False"}, nil
	}
	spec := files.Spec{Path: name, Mode: o.Mode, MakeDirs: o.MakeDirs, DirMode: o.DirMode, HideDiff: true, NoFollow: !o.FollowSymlinks}
	if spec.Owner, err = o.Resolve(ctx, env); err != nil {
		return state.Plan{}, err
	}
	text, reasons, err := produce(old, &spec)
	if err == nil && old != "" && text != old && value.Truth(o.Backup) && !env.Host.Staged() {
		copied := env.DataDir.Path(store.FileBackups, name+"_"+time.Now().UTC().Format("20060102T150405.000000Z"))
		_, err = files.Put(env, files.Spec{Path: copied, Mode: files.Mode(0o600), MakeDirs: true, HideDiff: true}, host.Text(old))
	}
	if err != nil {
		return state.Plan{}, err
	}
	changes, err := files.Put(env, spec, host.Text(text))
	delete(changes, "diff")
	switch {
	case err != nil:
		return state.Plan{}, err
	case !exists:
		return state.Plan{Comment: "Create the " + what + " " + name, Changes: changes, Unsure: env.MayCreate(name)}, nil
	case text != old:
		changes["replaced"] = strings.Join(reasons, ", ")
		return state.Plan{Comment: "Replace the " + what + " " + name + ", because of its " + strings.Join(reasons, ", "), Changes: changes}, nil
	case len(changes) > 0:
		return state.Plan{Comment: "Update " + name, Changes: changes}, nil
	}
	return state.Plan{Comment: name + " is as declared", Changes: report.Changes{}}, nil
}

func (o *output) encode(kind string, der []byte) string {
	if o.Encoding == "der" {
		return string(der)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// keep returns a file's text as it is, unless it holds other blocks than the wanted text does.
func keep(old, wanted string) (string, []string, error) {
	if old == wanted || isPEM(old) && isPEM(wanted) && formatBlocks(blocksOf(old)) == wanted {
		return old, nil, nil
	}
	return wanted, []string{"encoding or chain"}, nil
}

// failing returns the names of the checks that do not hold.
func failing(checks ...check) (names []string) {
	for _, c := range checks {
		if !c.holds {
			names = append(names, c.name)
		}
	}
	return names
}

type check struct {
	name  string
	holds bool
}
