package revision

import (
	"errors"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/keyscan"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
)

// maxRefusals bounds the files that one refusal lists.
const maxRefusals = 20

// secret is a state file that must not go to every node.
type secret struct {
	keyscan.Finding
	file tree.File
}

// CheckSecrets refuses a tree whose states hold kmaster's own credentials, or a private key for which the settings name no nodes.
func (p *Packed) CheckSecrets() error {
	if p.tree.GitMissing {
		return errors.New("the states are in a git checkout, and without git what it ignores would go to every node: install git")
	}
	settings, err := top.ReadSettings(p.tree, nil)
	if err != nil && len(p.secrets) == 0 {
		return nil //nolint:nilerr // the job reports it for each node, and the master serves no file meanwhile
	} else if err != nil {
		return err
	}
	named, err := settings.KeyFiles(p.tree.States)
	if err != nil {
		return err
	}
	var problems diag.List
	for _, s := range p.secrets {
		pos := diag.Pos{File: s.file.Origin, Line: s.Line}
		switch {
		case len(problems) == maxRefusals:
		case s.Own:
			problems = append(problems, diag.At(pos, "the file holds %s, and every node can read the states; move it out of them", s.What))
		case named[s.file.Path] == nil:
			problems = append(problems, diag.At(pos, "the file holds %s, and every node can read the states; move it to the pillar, "+
				"or name the nodes that may fetch it in top.sls.yaml, as `private_keys: {%q: 'role:NAME'}`", s.What, s.file.Path))
		}
	}
	return problems.Err()
}
