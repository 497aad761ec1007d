package top

import (
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
)

func (rd *reader) nodeRemove(section codec.YAMLNode) Name {
	if section.IsList() {
		rd.fail(section.Line, "on_node_remove is the name of one workflow, which may include others")
		return Name{}
	}
	return Name{rd.plain(section.Value, section.Line, "on_node_remove"), rd.source.Pos(section.Line)}
}

// checkNodeRemove shows the mistake before the day on which a node must go.
func checkNodeRemove(states tree.Files, name Name) error {
	if name.SLS == "" {
		return nil
	}
	if _, err := render.New(states, render.Node{}, nil).FindSLS(name.SLS); err != nil {
		return diag.List{diag.At(name.Pos, "on_node_remove: %w", err)}
	}
	return nil
}
