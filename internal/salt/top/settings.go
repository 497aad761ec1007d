package top

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// groupsFile holds the nodegroups of a tree that has Salt's top file, beside it.
const groupsFile = "nodegroups.yaml"

// Settings are what a tree says of the whole fleet. They are shared, and must not be changed.
type Settings struct {
	Matrix  Matrix
	Rollout []Stage
	Groups  target.Groups
	Pillar  PillarSettings

	Certificates  map[string]Policy
	SharedKeys    map[string]SharedKey
	KeyRotation   map[string]KeyRotation // by the IDs that KeyIDs returns
	PrivateKeys   []KeyRule
	OnFleetChange []Name
	OnNodeRemove  Name // a workflow; its SLS is empty if there is none
	Triggers      []Trigger

	BesideSaltTop   bool // there are both top.sls.yaml and top.sls
	SetsNewNodes    bool // a stage has the key new_nodes
	SetsKeySettings bool // there is key_rotation, a shared key's type, or a policy with minutes or {enrolment}
	SetsPrivateKeys bool // that section is there, if empty
	SetsTriggers    bool // likewise

	entries []Entry
}

// Matrix gives the node profiles of offline commands: each role on each provider.
type Matrix struct{ Roles, Providers []Variant }

// Variant is a role or a provider.
type Variant struct {
	Name   string
	Label  string      // a role's mark or a provider's title; the name if there is none
	Grains *value.Dict // may be nil
	Offset int         // a role's and a provider's add up to a number that no other profile has
}

// Stage is one step of a rollout. With neither Batch nor Percent, all its nodes go at once.
type Stage struct {
	Target  *target.Expr
	Batch   int // nodes at a time
	Percent int // share of the stage's nodes at a time
	// NewTogether lets the nodes that have never converged start all at once, as the members of a new cluster must.
	NewTogether bool
	Pos         diag.Pos
}

type settingsKey struct{ ours, groups, saltTop render.FileKey }

// ReadSettings reads top.sls.yaml, and nodegroups.yaml unless top.sls.yaml is the only top file.
func ReadSettings(t *tree.Tree, cache *render.Cache) (Settings, error) {
	var ours, saltTop, groups tree.File // each has no origin if it plays no part
	if t.TopYAML != nil {
		ours = *t.TopYAML
		if file, err := t.States.File(tree.TopName); err == nil { // Entries reports what is wrong with it
			saltTop = file
		}
	}
	if t.TopYAML == nil || saltTop.Origin != "" {
		if file, err := t.States.File(groupsFile); err == nil {
			groups = file
		} else if !errors.Is(err, fs.ErrNotExist) {
			return Settings{}, err
		}
	}
	key := settingsKey{render.KeyOf(ours), render.KeyOf(groups), render.KeyOf(saltTop)}
	settings, err := render.Memo(cache, key, int(ours.Size+groups.Size), func() (Settings, error) { return readSettings(cache, ours, groups, saltTop) })
	if err == nil {
		err = checkKeyRotation(t.States, settings.KeyRotation)
	}
	if err != nil {
		return settings, err
	}
	return settings, cmp.Or(checkFleetChange(t.States, settings.OnFleetChange), checkNodeRemove(t.States, settings.OnNodeRemove))
}

func readSettings(cache *render.Cache, ours, groups, saltTop tree.File) (Settings, error) {
	rd, sections, err := openSections(cache, ours, "base", "matrix", "rollout", "nodegroups", "certificates", "shared_keys", "key_rotation", "private_keys", "on_fleet_change", "on_node_remove", "triggers",
		"pillar_merge_lists", "pillar_file_tree")
	if err != nil {
		return Settings{}, err
	}
	apart, theirs, err := openSections(cache, groups, "nodegroups")
	if err != nil {
		return Settings{}, err
	}
	// A group of either file may name one of the other.
	rd.groups = target.Groups{}
	apart.groups = rd.groups
	earlier, later := apart.readGroups(theirs["nodegroups"]), rd.readGroups(sections["nodegroups"])
	apart.checkGroups(earlier)
	rd.checkGroups(later)
	settings := Settings{
		Matrix: rd.matrix(sections["matrix"]), Rollout: rd.rollout(sections["rollout"]), Groups: rd.groups,
		Certificates: rd.policies(sections["certificates"]), SharedKeys: rd.sharedKeys(sections["shared_keys"]),
		OnFleetChange: rd.fleetChange(sections["on_fleet_change"]), entries: rd.entries(sections["base"]),
		PrivateKeys: rd.privateKeys(sections["private_keys"]), Triggers: rd.triggers(sections["triggers"]), BesideSaltTop: saltTop.Origin != "",
	}
	settings.KeyRotation = rd.keyRotation(sections["key_rotation"], settings.KeyIDs())
	settings.Pillar = rd.pillarSettings(sections)
	_, hasRotation := sections["key_rotation"]
	settings.SetsKeySettings = hasRotation || rd.setsKeySettings
	_, settings.SetsPrivateKeys = sections["private_keys"]
	_, settings.SetsTriggers = sections["triggers"]
	if section, given := sections["on_node_remove"]; given {
		settings.OnNodeRemove = rd.nodeRemove(section)
	}
	settings.SetsNewNodes = rd.setsNewNodes
	if settings.BesideSaltTop && len(settings.entries) > 0 {
		rd.fail(sections["base"].Line, "the tree has two top files, as both this and %s have targets; move these there, or remove that file", saltTop.Origin)
	}
	slices.SortStableFunc(rd.problems, func(a, b diag.Problem) int { return a.Line - b.Line })
	return settings, append(rd.problems, apart.problems...).Err()
}

// openSections takes a file without an origin for an empty one.
func openSections(cache *render.Cache, file tree.File, known ...string) (*reader, map[string]codec.YAMLNode, error) {
	if file.Origin == "" {
		return &reader{}, nil, nil
	}
	rd, root, err := open(file, cache)
	if err != nil {
		return nil, nil, err
	}
	return rd, rd.fields(root, "this file", known...), nil
}

// ReadMatrix reads a file that holds a matrix, with or without the key `matrix:` above it.
func ReadMatrix(file tree.File) (Matrix, error) {
	rd, root, err := open(file, nil)
	if err != nil {
		return Matrix{}, err
	}
	if at := slices.IndexFunc(root.Children, func(entry codec.YAMLNode) bool { return entry.Key == "matrix" }); at >= 0 {
		root = root.Children[at]
	}
	matrix := rd.matrix(root)
	return matrix, rd.problems.Err()
}

func open(file tree.File, cache *render.Cache) (*reader, codec.YAMLNode, error) {
	source, err := render.Data(file, cache)
	if err != nil {
		return nil, codec.YAMLNode{}, err
	}
	rd := &reader{source: source}
	root, err := rd.parse()
	if err != nil && strings.Contains(source.Text, "{%") {
		problem := diag.From(err)[0]
		problem.Message += "; this file is plain YAML, and only top.sls may hold Jinja"
		err = problem
	}
	return rd, root, err
}

func (rd *reader) readGroups(section codec.YAMLNode) []codec.YAMLNode {
	entries := rd.mapping(section, "nodegroups")
	for _, entry := range entries {
		words, ok := value.AsSequence(entry.Value)
		if !ok {
			words = []value.Value{rd.text(entry.Value, entry.Line, "a nodegroup")}
		}
		var fields []string
		for _, word := range words {
			text := value.Str(word)
			rd.source.Meter().Spend(nameCost * (1 + strings.Count(text, " ")))
			fields = append(fields, strings.Fields(text)...)
		}
		name := value.Str(entry.Key)
		if other, taken := rd.groups[name]; taken && !slices.Equal(other, fields) {
			rd.fail(entry.Line, "the nodegroup %q is also in %s, and differs; keep one", name, groupsFile)
		}
		rd.groups[name] = fields
	}
	return entries
}

func (rd *reader) checkGroups(entries []codec.YAMLNode) {
	for _, entry := range entries {
		if _, err := rd.matcher("nodegroup").Parse(value.Str(entry.Key), rd.groups); err != nil {
			rd.fail(entry.Line, "%v", err)
		}
	}
}

func (rd *reader) matrix(section codec.YAMLNode) Matrix {
	fields := rd.fields(section, "the matrix", "roles", "providers")
	roles := rd.variants(fields["roles"], "role", "mark", 1)
	return Matrix{roles, rd.variants(fields["providers"], "provider", "title", max(len(roles), 1))}
}

func (rd *reader) variants(section codec.YAMLNode, what, label string, step int) []Variant {
	var variants []Variant
	for _, entry := range rd.mapping(section, what+"s") {
		fields := rd.fields(entry, "a "+what, label, "grains")
		name := rd.text(entry.Key, entry.Line, "the name of a "+what)
		rd.mapping(fields["grains"], "grains")
		grains, _ := fields["grains"].Value.(*value.Dict)
		variants = append(variants, Variant{name, cmp.Or(rd.text(fields[label].Value, fields[label].Line, label), name), grains, len(variants) * step})
	}
	return variants
}

func (rd *reader) rollout(section codec.YAMLNode) []Stage {
	if section.Value != nil && !section.IsList() {
		rd.fail(section.Line, "rollout must be a list of stages")
		return nil
	}
	var stages []Stage
	for _, item := range section.Children {
		fields := rd.fields(item, "a stage", "target", "batch", "new_nodes")
		stage := Stage{Pos: rd.source.Pos(item.Line)}
		var err error
		if stage.Target, err = rd.matcher("").Parse(rd.text(fields["target"].Value, item.Line, "target"), rd.groups); err != nil {
			rd.fail(item.Line, "%v", err)
		}
		if batch, given := fields["batch"]; given {
			digits, isShare := strings.CutSuffix(value.Str(batch.Value), "%")
			switch n, err := strconv.Atoi(strings.TrimSpace(digits)); {
			case err != nil || n < 1 || isShare && n > 100:
				rd.fail(batch.Line, "batch must be a number of nodes from 1, or a share from 1%% to 100%%")
			case isShare:
				stage.Percent = n
			default:
				stage.Batch = n
			}
		}
		if mode, given := fields["new_nodes"]; given {
			rd.setsNewNodes = true
			word := strings.ToLower(value.Str(mode.Value))
			stage.NewTogether = word == "together"
			if !stage.NewTogether && word != "batched" {
				rd.fail(mode.Line, "new_nodes must be together or batched")
			}
		}
		stages = append(stages, stage)
	}
	return stages
}
