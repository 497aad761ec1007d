package engine_test

import (
	"context"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type buggy struct {
	Name string `arg:"name"`
}

func (b *buggy) Plan(context.Context, *state.Env) (state.Plan, error) {
	return state.Plan{Comment: b.Name[:3]}, nil
}

func TestAPanicInAPlanFailsOnlyItsState(t *testing.T) {
	var chunks []*sls.Chunk
	for _, name := range []string{"a", "long"} {
		chunks = append(chunks, &sls.Chunk{ID: name, Name: name, Module: "test", Function: "buggy", Args: value.NewDict()})
	}
	node := engine.Run(t.Context(), chunks, engine.Options{
		Functions: map[string]*state.Definition{"test.buggy": {Reach: state.Files, New: func() state.Function { return &buggy{} }}},
		Host:      host.Blank(), Mode: engine.DryRun,
		Renderer: render.New(tree.FromList(nil), render.Node{Grains: value.NewDict(), Pillar: value.NewDict()}, render.NewCache()),
	})
	if first := node.States[0]; first.Status != report.Failed || !strings.Contains(first.Comment, "out of range") || node.States[1].Status != report.OK {
		t.Errorf("%+v", node.States)
	}
}
