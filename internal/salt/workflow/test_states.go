package workflow

import (
	"cmp"
	"fmt"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
)

// testDefinitions lists the test states. Their outcome is known once the workflow is rendered.
func testDefinitions() []Definition {
	fixed := func(name string, succeeds, changes bool) Definition {
		return Definition{Name: "test." + name, reacts: true, ignoresUnknown: true, new: func() builder { return &fixedTest{succeeds: succeeds, changes: changes} }}
	}
	return []Definition{
		fixed("nop", true, false),
		fixed("succeed_without_changes", true, false),
		fixed("succeed_with_changes", true, true),
		fixed("fail_without_changes", false, false),
		fixed("fail_with_changes", false, true),
		// It reacts with the result that it has anyway.
		{Name: "test.configurable_test_state", new: func() builder { return &configurableTest{Changes: true, Result: true} },
			Refused:  map[string]string{"warnings": "write the text under comment"},
			NoEffect: map[string]string{"allow_test_mode_failure": "A dry run always gives the result that the run will."}},
		{Name: "test.show_notification", reacts: true, ignoresUnknown: true, new: func() builder { return &notification{} }},
		{Name: "test.check_pillar", reacts: true, new: func() builder { return &checkPillar{} },
			NoEffect: map[string]string{"verbose": "It only adds the keys that are in order to the comment."}},
	}
}

// lines returns a text that may be written as a list.
func lines(v value.Value) string {
	var texts []string
	for _, item := range arguments.OneOrMany(v) {
		texts = append(texts, value.Str(item))
	}
	return strings.Join(texts, "\n")
}

type fixedTest struct {
	Comment           value.Value `arg:"comment"`
	succeeds, changes bool
}

func (t *fixedTest) build(_ *compiler, step *Step) error {
	comment := cmp.Or(lines(t.Comment), map[bool]string{true: "Success!", false: "Failure!"}[t.succeeds])
	step.Outcome = &Outcome{Failed: !t.succeeds, Changed: t.changes, Comment: comment}
	return nil
}

type configurableTest struct {
	Changes bool        `arg:"changes"`
	Result  bool        `arg:"result"`
	Comment value.Value `arg:"comment"`
}

func (t *configurableTest) build(c *compiler, step *Step) error {
	return (&fixedTest{Comment: t.Comment, succeeds: t.Result, changes: t.Changes}).build(c, step)
}

type notification struct {
	Text value.Value `arg:"text,required"`
}

func (n *notification) build(_ *compiler, step *Step) error {
	step.Outcome = &Outcome{Comment: lines(n.Text)}
	return nil
}

type checkPillar struct {
	Present    []string `arg:"present"`
	Boolean    []string `arg:"boolean"`
	Integer    []string `arg:"integer"`
	String     []string `arg:"string"`
	Listing    []string `arg:"listing"`
	Dictionary []string `arg:"dictionary"`
}

func (p *checkPillar) build(c *compiler, step *Step) error {
	var faults []string
	for _, check := range []struct {
		keys     []string
		typeName string
	}{{p.Present, ""}, {p.Boolean, "bool"}, {p.Integer, "int"}, {p.String, "str"}, {p.Listing, "list"}, {p.Dictionary, "dict"}} {
		for _, key := range check.keys {
			v, found := value.Traverse(c.renderer.Node().Pillar, key, ":")
			if !found {
				faults = append(faults, "the pillar has no "+key)
			} else if got := value.TypeName(v); check.typeName != "" && got != check.typeName {
				faults = append(faults, fmt.Sprintf("the pillar's %s is of type %s, not %s", key, got, check.typeName))
			}
		}
	}
	step.Outcome = &Outcome{Failed: len(faults) > 0, Comment: cmp.Or(strings.Join(faults, "\n"), "The pillar has what is needed")}
	return nil
}
