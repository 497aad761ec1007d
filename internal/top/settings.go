package top

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/diag"
	"kmaster/internal/render"
	"kmaster/internal/saltyaml"
	"kmaster/internal/target"
	"kmaster/internal/tree"
	"kmaster/internal/value"
)

// groupsFile holds the nodegroups of a tree that has Salt's top file, beside it.
const groupsFile = "nodegroups.yaml"

// Settings are what a tree says of the whole fleet. They are shared, and must not be changed.
type Settings struct {
	Matrix  Matrix
	Rollout []Stage
	Groups  target.Groups

	Certificates  map[string]Policy
	SharedKeys    map[string]*target.Expr // who may have each
	OnFleetChange []Name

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

type settingsKey render.FileKey

// ReadSettings reads top.sls.yaml or, in a tree without it, nodegroups.yaml among the states.
func ReadSettings(t *tree.Tree, cache *render.Cache) (Settings, error) {
	file, known := t.TopYAML, []string{"base", "matrix", "rollout", "nodegroups", "certificates", "shared_keys", "on_fleet_change"}
	if file == nil {
		groups, err := t.States.File(groupsFile)
		if errors.Is(err, fs.ErrNotExist) {
			return Settings{}, nil
		}
		if err != nil {
			return Settings{}, err
		}
		file, known = &groups, []string{"nodegroups"}
	}
	settings, err := render.Memo(cache, settingsKey(render.KeyOf(*file)), int(file.Size), func() (Settings, error) {
		rd, root, err := open(*file)
		if err != nil {
			return Settings{}, err
		}
		sections := rd.fields(root, "this file", known...)
		rd.readGroups(sections["nodegroups"])
		settings := Settings{
			Matrix: rd.matrix(sections["matrix"]), Rollout: rd.rollout(sections["rollout"]), Groups: rd.groups,
			Certificates: rd.policies(sections["certificates"]), SharedKeys: rd.sharedKeys(sections["shared_keys"]),
			OnFleetChange: rd.fleetChange(sections["on_fleet_change"]), entries: rd.entries(sections["base"]),
		}
		slices.SortStableFunc(rd.problems, func(a, b diag.Problem) int { return a.Line - b.Line })
		return settings, rd.problems.Err()
	})
	if err != nil {
		return settings, err
	}
	return settings, checkFleetChange(t.States, settings.OnFleetChange)
}

// ReadMatrix reads a file that holds a matrix, with or without the key `matrix:` above it.
func ReadMatrix(file tree.File) (Matrix, error) {
	rd, root, err := open(file)
	if err != nil {
		return Matrix{}, err
	}
	if at := slices.IndexFunc(root.Children, func(entry saltyaml.Node) bool { return entry.Key == "matrix" }); at >= 0 {
		root = root.Children[at]
	}
	matrix := rd.matrix(root)
	return matrix, rd.problems.Err()
}

func open(file tree.File) (*reader, saltyaml.Node, error) {
	source, err := render.Data(file, nil)
	if err != nil {
		return nil, saltyaml.Node{}, err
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

func (rd *reader) readGroups(section saltyaml.Node) {
	rd.groups = target.Groups{}
	entries := rd.mapping(section, "nodegroups")
	for _, entry := range entries {
		words, ok := value.AsSequence(entry.Value)
		if !ok {
			words = []value.Value{rd.text(entry.Value, entry.Line, "a nodegroup")}
		}
		var fields []string
		for _, word := range words {
			fields = append(fields, strings.Fields(value.Str(word))...)
		}
		rd.groups[value.Str(entry.Key)] = fields
	}
	for _, entry := range entries {
		if _, err := (target.Matcher{Name: "nodegroup"}).Parse(value.Str(entry.Key), rd.groups); err != nil {
			rd.fail(entry.Line, "%v", err)
		}
	}
}

func (rd *reader) matrix(section saltyaml.Node) Matrix {
	fields := rd.fields(section, "the matrix", "roles", "providers")
	roles := rd.variants(fields["roles"], "role", "mark", 1)
	return Matrix{roles, rd.variants(fields["providers"], "provider", "title", max(len(roles), 1))}
}

func (rd *reader) variants(section saltyaml.Node, what, label string, step int) []Variant {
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

func (rd *reader) rollout(section saltyaml.Node) []Stage {
	if section.Value != nil && !section.IsList() {
		rd.fail(section.Line, "rollout must be a list of stages")
		return nil
	}
	var stages []Stage
	for _, item := range section.Children {
		fields := rd.fields(item, "a stage", "target", "batch", "new_nodes")
		stage := Stage{Pos: rd.source.Pos(item.Line)}
		var err error
		if stage.Target, err = target.Parse(rd.text(fields["target"].Value, item.Line, "target"), rd.groups); err != nil {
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
			word := strings.ToLower(value.Str(mode.Value))
			if stage.NewTogether = word == "together"; !stage.NewTogether && word != "batched" {
				rd.fail(mode.Line, "new_nodes must be together or batched")
			}
		}
		stages = append(stages, stage)
	}
	return stages
}
