package test

import (
	"context"
	"errors"
	"fmt"

	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

type checkPillar struct {
	Present    []string `arg:"present" doc:"Keys that must exist."`
	Boolean    []string `arg:"boolean" doc:"Keys that must be booleans."`
	Integer    []string `arg:"integer" doc:"Keys that must be whole numbers."`
	String     []string `arg:"string" doc:"Keys that must be text."`
	Listing    []string `arg:"listing" doc:"Keys that must be lists."`
	Dictionary []string `arg:"dictionary" doc:"Keys that must be mappings."`
}

func (c *checkPillar) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	var faults []error
	for _, check := range []struct {
		keys     []string
		typeName string
	}{{c.Present, ""}, {c.Boolean, "bool"}, {c.Integer, "int"}, {c.String, "str"}, {c.Listing, "list"}, {c.Dictionary, "dict"}} {
		for _, key := range check.keys {
			v, found := value.Traverse(env.Renderer.Node().Pillar, key, ":")
			if !found {
				faults = append(faults, fmt.Errorf("the pillar has no %s", key))
			} else if got := value.TypeName(v); check.typeName != "" && got != check.typeName {
				faults = append(faults, fmt.Errorf("the pillar's %s is of type %s, not %s", key, got, check.typeName))
			}
		}
	}
	return state.Plan{Comment: "The pillar has what is needed"}, errors.Join(faults...)
}
