package funcs

import (
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/value"
)

// mergeStrategy is the arguments that slsutil.merge and slsutil.merge_all share.
type mergeStrategy struct {
	Strategy   string `arg:"strategy"`
	Renderer   string `arg:"renderer"`
	MergeLists bool   `arg:"merge_lists"`
}

func (m mergeStrategy) mergedCopy(meter *budget.Meter, under, over *value.Dict) (*value.Dict, error) {
	strategy := m.Strategy
	if strategy == "smart" && (strings.HasSuffix(m.Renderer, "yamlex") || strings.HasPrefix(m.Renderer, "yamlex_")) {
		strategy = "aggregate"
	}
	if !slices.Contains([]string{"smart", "recurse", "overwrite", "list", "none"}, strategy) {
		return nil, fmt.Errorf("the merge strategy %q is not supported; use smart, recurse, overwrite, list or none", strategy)
	}
	merged := meter.Copy(under).(*value.Dict)
	mergeBy(meter, strategy, merged, over, m.MergeLists && strategy != "none")
	return merged, nil
}

func mergeBy(meter *budget.Meter, strategy string, dest, src *value.Dict, mergeLists bool) {
	switch strategy {
	case "overwrite":
		dest.Update(src)
	case "list":
		for key, own := range dest.All() {
			if other, ok := src.Lookup(key); ok {
				dest.Set(key, value.NewList(own, other))
			}
		}
	default:
		meter.Merge(dest, src, mergeLists)
	}
}
