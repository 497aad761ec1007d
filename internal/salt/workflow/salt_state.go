package workflow

import (
	"errors"
	"maps"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

var stateDefinition = Definition{
	Name: "salt.state", Summary: "Applies states to nodes, as `kmaster apply` does.",
	new:     func() builder { return &saltState{targeting: targeting{Expect: true}} },
	Refused: merged(refusedOnNodes, refusedInApply), NoEffect: merged(noEffectOnNodes, noEffectInApply),
}

var refusedInApply = map[string]string{
	"saltenv=base": onlyBase, "pillarenv=base": onlyBase,
	"exclude": "name the SLS files to apply, or write exclude in one of them",
}

const inTurn = "A node runs its applies one after another."

var noEffectInApply = map[string]string{
	"concurrent": inTurn, "queue": inTurn,
	"sync_mods":         "A node takes all that it needs from the tree of each job.",
	"orchestration_jid": "Each step's job knows its workflow.",
}

func merged(a, b map[string]string) map[string]string {
	all := maps.Clone(a)
	maps.Copy(all, b)
	return all
}

type saltState struct {
	targeting
	SLS       []string    `arg:"sls" doc:"The SLS files to apply: a list, or a text with commas."`
	Highstate bool        `arg:"highstate" doc:"Apply what the top file gives each node."`
	Top       string      `arg:"top" doc:"Only top.sls, which is the same as highstate."`
	Pillar    *value.Dict `arg:"pillar" doc:"Values to merge into each node's pillar, as with --set."`
	Test      bool        `arg:"test" doc:"Make this step a dry run. False does not undo --dry-run."`
	AllowFail int         `arg:"allow_fail" doc:"So many nodes may fail without failing the step."`
}

func (s *saltState) build(c *compiler, step *Step) error {
	nodes, nodesErr := s.nodes(c)
	nodes.AllowFail, nodes.MayBeEmpty = s.AllowFail, !s.Expect
	step.Nodes, step.Apply = nodes, &Apply{SLS: splitCommas(s.SLS), DryRun: s.Test}
	var err, setErr error
	switch whole := s.Highstate || s.Top != ""; {
	case s.Top != "" && s.Top != tree.TopName:
		err = arguments.Unsupported("top", "a tree has one top file; name the SLS files under sls")
	case whole && len(step.Apply.SLS) > 0:
		err = arguments.Invalid("sls", "Salt would ignore it and apply the top file; give either sls or highstate")
	case !whole && len(step.Apply.SLS) == 0:
		err = arguments.Invalid("sls", "name the SLS files to apply, or write `highstate: True`")
	default:
		err = c.checkSLS("sls", step.Apply.SLS)
	}
	step.Apply.Set, setErr = c.assignments("pillar", s.Pillar)
	return errors.Join(nodesErr, err, setErr, checkCount("allow_fail", s.AllowFail))
}

// checkSLS refuses a name that would fail its step, perhaps after others have changed the fleet.
func (c *compiler) checkSLS(argument string, patterns []string) error {
	var faults []error
	for _, pattern := range patterns {
		c.meter.Check()
		names, err := c.renderer.MatchSLS(pattern)
		if err == nil {
			_, err = c.renderer.FindSLS(names[0])
		}
		if err != nil {
			faults = append(faults, &arguments.Error{Name: argument, Err: err})
		}
	}
	return errors.Join(faults...)
}
