package diff

import (
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// noteSettings names the changed sections of top.sls.yaml that direct the master, as their effect may show in no state.
func (r *result) noteSettings(base, head *version) {
	before, after := base.settings(), head.settings()
	for _, section := range []string{"rollout", "certificates", "shared_keys", "private_keys", "key_rotation", "on_fleet_change"} {
		if !value.Equal(before.Get(section), after.Get(section)) {
			r.note("%s has changed under %s.", tree.TopYAMLName, section)
		}
	}
	r.noteTriggers(base.triggers(), head.triggers())
}

// settings returns nothing for a file that does not parse, which the comparison reports.
func (v *version) settings() *value.Dict {
	if v.Tree == nil || v.Tree.TopYAML == nil {
		return nil
	}
	text, _ := v.Tree.TopYAML.Text()
	root, _ := codec.LoadYAML(tree.TopYAMLName, []byte(text))
	sections, _ := root.(*value.Dict)
	return sections
}
