// Package pki holds the states that keep certificates and keys from the master's CAs on a node.
package pki

import (
	"context"
	"io/fs"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

const (
	private fs.FileMode = 0o600
	public  fs.FileMode = 0o644

	errNoMaster state.Skip = "Needs a master, and this run has none"
)

// Definitions returns the pki functions.
func Definitions() []state.Definition {
	// The argument names something of top.sls.yaml.
	naming := func(argument string, role state.Role) state.Traits {
		return state.Traits{Roles: map[string]state.Role{argument: role}, ReadsOnlyCredentials: true, FreshBytes: true, SelfContained: true}
	}
	renewing := naming("policy", state.PolicyName)
	renewing.Renews, renewing.Roles["key"] = true, state.PairPath
	sharing := naming("key", state.KeyName)
	sharing.Roles["public"] = state.PairPath
	return []state.Definition{
		{
			Name: "pki.certificate", Reach: state.Files, New: func() state.Function { return &certificate{} },
			Traits:  renewing,
			Summary: "Makes a key on the node, has the master certify it under a policy in top.sls.yaml, and renews the certificate.",
		},
		{
			Name: "pki.ca", Reach: state.Files, New: func() state.Function { return &authority{} },
			Traits:  naming("ca", state.CAName),
			Summary: "Writes the certificate of one of the master's named CAs, or both while it is being rotated.",
		},
		{
			Name: "pki.shared_key", Reach: state.Files, New: func() state.Function { return &sharedKey{} },
			Traits:  sharing,
			Summary: "Writes a key that the master makes once for all the nodes that top.sls.yaml allows it.",
		},
	}
}

// placement is the arguments that all the functions have.
type placement struct {
	files.Ownership
	MakeDirs bool `arg:"makedirs" doc:"Create missing parent folders."`
}

// writer proposes the files of one state, and gathers their changes.
type writer struct {
	env     *state.Env
	spec    files.Spec
	changes report.Changes
}

func (p placement) writer(ctx context.Context, env *state.Env) (*writer, error) {
	if env.Authority == nil {
		return nil, errNoMaster
	}
	owner, err := p.Resolve(ctx, env)
	// A folder that is made for a key may come to hold certificates too, which others must be able to read.
	spec := files.Spec{Owner: owner, MakeDirs: p.MakeDirs, DirMode: files.Mode(0o755), HideDiff: true}
	return &writer{env: env, spec: spec, changes: report.Changes{}}, err
}

// put proposes a file. Its text never reaches the report.
func (w *writer) put(what, path, text string, mode fs.FileMode) error {
	spec := w.spec
	spec.Path, spec.Mode = path, files.Mode(mode)
	changes, err := files.Put(w.env, spec, host.Text(text))
	if _, written := changes["diff"]; written && changes["newfile"] == nil {
		changes["replaced"] = path
	}
	delete(changes, "diff")
	if len(changes) > 0 {
		w.changes[what] = changes
	}
	return err
}

// read returns nothing for a file that is missing.
func (w *writer) read(path string) (string, error) {
	text, err := w.env.Host.ReadFile(path)
	if host.IsMissing(err) {
		return "", nil
	}
	return text, err
}

func (w *writer) plan(change, noChange string) state.Plan {
	if len(w.changes) == 0 {
		return state.Plan{Comment: noChange}
	}
	return state.Plan{Comment: change, Changes: w.changes}
}

// placeholder is what later states of a dry run find in a file whose content only an apply can get.
func placeholder(what string) string { return "# An apply would put " + what + " here.\n" }

// paths checks the state's name and the argument that holds its second path.
func paths(name, argument, other string) (first, second string, err error) {
	if first, err = files.Absolute("name", name); err != nil {
		return "", "", err
	}
	second, err = files.Absolute(argument, other)
	if first == second {
		err = arguments.Invalid(argument, "%s is the state's name too; the two need a file each", second)
	}
	return first, second, err
}
