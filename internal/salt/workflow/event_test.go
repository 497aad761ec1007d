package workflow_test

import (
	"testing"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
	"kmaster/internal/salt/workflow"
	"kmaster/test/must"
)

func TestAnEventsListCannotWidenATarget(t *testing.T) {
	two := value.NewList("w1", "w2")
	for _, c := range []struct {
		x            value.Value
		tgt, tgtType string
		want         string // empty if it is refused
	}{
		{two, "{{ x | json }}", "list", ""},
		{two, "{{ x | json }}", "glob", ""},
		{two, "{{ x | default([]) | yaml }}", "list", ""},
		{two, "{{ salt['pillar.get']('event:data:x') | tojson }}", "list", ""},
		{value.NewList("é-1", "a--b"), "{{ x | json }}", "list", ""},
		{value.NewList("not", "w1"), "{{ x | json }}", "compound", ""},
		{value.NewList(1, 2), "{{ x }}", "list", ""},
		{value.NewList(123), "w{{ x }}", "glob", ""},
		{value.NewList("123"), "w{{ x | json }}", "glob", ""},
		{"w1", "{{ x | json }}", "list", "L@w1"},
		{two, "{{ x | join(',') }}", "list", "L@w1,w2"},
		{two, "[w1, w2]", "list", "L@w1,w2"},
		{value.NewList(7), "w[12]", "glob", "w[12]"},
	} {
		files := treeWith(t, "{% set x = pillar.event.data.x %}\na:\n  salt.function:\n    - name: test.ping\n    - tgt: "+c.tgt+"\n    - tgt_type: "+c.tgtType)
		steps, err := compile(t, files, workflow.Request{Event: value.NewDict("node", "w1", "data", value.NewDict("x", c.x))})
		if c.want != "" {
			must.Succeed(t, err)
			must.Equal(t, c.tgt, steps[0].Nodes.Target, c.want)
			continue
		}
		must.FailWith(t, err, "would put a list into a target")
		must.Equal(t, "the kind for "+c.tgt, diag.ClassOf(err).Kind, diag.EventText)
	}
}
