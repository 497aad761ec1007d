package jobview

import (
	"kmaster/internal/api/report"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

// describeReturn returns what a call has returned: a collection as YAML, and all else as Python prints it. It leaves
// out the dictionary of a call that ran states, which are shown as those of an apply are.
func describeReturn(node report.Node) string {
	if len(node.Return) == 0 || len(node.States) > 0 {
		return ""
	}
	returned, err := codec.ParseJSON("return", node.Return)
	if err != nil {
		return string(node.Return)
	}
	switch returned.(type) {
	case *value.Dict, *value.List:
		text, err := codec.YAML(returned, codec.YAMLOptions{Width: -1})
		if err != nil {
			return string(node.Return)
		}
		return text
	}
	return value.Str(returned)
}
