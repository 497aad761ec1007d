package mine

import (
	"cmp"
	"context"
	"strings"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/value"
)

// GetDefinition is that of mine.get, which offline commands answer too. minion/modules/mine registers it for a node.
var GetDefinition = funcs.Definition{
	Name: "mine.get", Summary: "Returns what the nodes that a target selects publish under a name.", Effect: funcs.ReadsHost,
	New: funcs.Defaults(DefaultGet), Order: "tgt fun tgt_type exclude_minion * expr_form",
}

// Get is the arguments of mine.get.
type Get struct {
	Target        value.Value `arg:"tgt,required"`
	Names         value.Value `arg:"fun,required"`
	TargetType    string      `arg:"tgt_type"`
	ExcludeSelf   bool        `arg:"exclude_minion"`
	OldTargetType string      `arg:"expr_form"`
}

// DefaultGet has the defaults of the arguments.
var DefaultGet = Get{TargetType: "glob"}

// Caller is the node that asks.
type Caller struct {
	Grains, Pillar *value.Dict
	Source         Source
}

// Get answers mine.get.
func (c Caller) Get(ctx context.Context, get *Get) (value.Value, error) {
	kind := cmp.Or(get.OldTargetType, get.TargetType)
	declared, _ := c.Pillar.Get("mine_functions").(*value.Dict)
	names := strings.Split(funcs.JoinTexts(get.Names, ","), ",")
	_, byFunction := value.AsSequence(get.Names)
	all := value.NewDict()
	for _, name := range names {
		query, _ := define(name, declared.Get(name))
		query.Target, query.TargetType, query.Asker = joinTarget(get.Target, kind), kind, c.Grains
		answer, err := c.Source(ctx, query)
		if err != nil {
			return nil, err
		}
		if get.ExcludeSelf {
			answer.Delete(value.Str(c.Grains.Get("id")))
		}
		if len(names) == 1 && !byFunction {
			return answer, nil
		}
		if answer.Len() > 0 {
			all.Set(name, answer)
		}
	}
	return all, nil
}

func joinTarget(tgt value.Value, kind string) string {
	if kind == "list" {
		return funcs.JoinTexts(tgt, ",")
	}
	return funcs.JoinTexts(tgt, " ")
}
