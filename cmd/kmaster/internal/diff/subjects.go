package diff

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"

	"kmaster/cmd/kmaster/internal/diff/compare"
	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/internal/api/inventory"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// subjects returns the nodes of the inventory, or else the profiles of the matrix.
func (o *options) subjects(r *result, base, head *version) ([]compare.Subject, error) {
	calls, err := offline.ReadFlag("--calls", o.CallsFile, offline.ReadCalls)
	if err != nil {
		return nil, err
	}
	if o.inventory != "" {
		r.noun = "node"
		return o.nodes(calls)
	}
	var matrices [2]top.Matrix
	for i, v := range []*version{base, head} {
		if matrices[i], err = o.matrixOf(v); err != nil {
			return nil, err
		}
	}
	for i, matrix := range matrices {
		if len(matrix.Roles)+len(matrix.Providers) == 0 {
			matrices[i] = matrices[1-i]
		}
	}
	matrices[0] = top.Matrix{Roles: placedAs(matrices[0].Roles, matrices[1].Roles), Providers: placedAs(matrices[0].Providers, matrices[1].Providers)}
	return profiles(r, matrices, calls)
}

// placedAs gives BASE's variants their places in HEAD's matrix. A profile's number and address follow from its place,
// and a new provider does not renumber real nodes.
func placedAs(base, head []top.Variant) []top.Variant {
	base = slices.Clone(base)
	for i := range base {
		if at := slices.IndexFunc(head, func(v top.Variant) bool { return v.Name == base[i].Name }); at >= 0 {
			base[i].Offset = head[at].Offset
		}
	}
	return base
}

func (o *options) matrixOf(v *version) (top.Matrix, error) {
	if o.MatrixFile != "" || v.absent {
		return offline.ReadFlag("--matrix", o.MatrixFile, top.ReadMatrix)
	}
	settings, err := top.ReadSettings(v.Tree, v.Cache)
	if err != nil {
		return top.Matrix{}, v.explain(err)
	}
	return settings.Matrix, nil
}

// profiles returns those of HEAD's matrix, and then those that only BASE has.
func profiles(r *result, matrices [2]top.Matrix, calls offline.Calls) ([]compare.Subject, error) {
	var subjects []compare.Subject
	position := map[string]int{}
	for side, matrix := range slices.Backward(matrices[:]) {
		for _, profile := range offline.Profiles(matrix) {
			grains, err := profile.AllGrains()
			if err != nil {
				return nil, err
			}
			name := profile.Name()
			if _, known := position[name]; !known {
				position[name], subjects = len(subjects), append(subjects, compare.Subject{Name: name})
			}
			subject := &subjects[position[name]]
			*[]*compare.Setting{&subject.Base, &subject.Head}[side] = compare.Setting{Grains: grains, Host: calls}
		}
	}
	r.noMatrix = len(matrices[1].Roles)+len(matrices[1].Providers) == 0
	for _, subject := range subjects {
		switch {
		case subject.Base.Grains == nil:
			r.note("The profile %s is new, so all its states are added.", subject.Name)
		case subject.Head.Grains == nil:
			r.note("The profile %s has left the matrix, so all its states are removed.", subject.Name)
		}
	}
	return subjects, nil
}

func (o *options) nodes(shared offline.Calls) ([]compare.Subject, error) {
	nodes, err := offline.ReadFlag("--inventory", o.inventory, inventory.Read)
	if err != nil {
		return nil, err
	}
	if len(nodes) == 0 {
		return nil, fmt.Errorf("%s has no nodes", o.inventory)
	}
	subjects := make([]compare.Subject, len(nodes))
	hosts := map[string]render.Host{"": shared}
	for i, node := range nodes {
		grains, err := node.AllGrains()
		answers := string(node.Calls)
		if hosts[answers] == nil && err == nil {
			hosts[answers], err = recordedHost(node.Calls, shared)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: node %s: %v", o.inventory, node.ID, err.Error())
		}
		setting := compare.Setting{Grains: grains, Host: hosts[answers]}
		subjects[i] = compare.Subject{Name: node.ID, Base: setting, Head: setting, Answers: answers}
	}
	return subjects, nil
}

// recordedCalls answers from what a node recorded, and else from --calls.
type recordedCalls struct{ own, shared offline.Calls }

func recordedHost(list []byte, shared offline.Calls) (render.Host, error) {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(list)), nil }
	own, err := offline.ReadCalls(tree.File{Path: "calls.json", Origin: "calls", Size: int64(len(list)), Open: open})
	return recordedCalls{own, shared}, err
}

func (r recordedCalls) Call(ctx context.Context, call render.Call) (value.Value, error) {
	if answer, err := r.own.Call(ctx, call); err == nil {
		return answer, nil
	}
	return r.shared.Call(ctx, call)
}

func (r recordedCalls) Has(function string) (bool, error) {
	if exists, err := r.own.Has(function); err == nil {
		return exists, nil
	}
	return r.shared.Has(function)
}
