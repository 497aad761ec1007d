package funcs

import (
	"errors"
	"fmt"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
)

// rowChoice is the arguments that grains.filter_by and pillar.filter_by share.
type rowChoice struct {
	Table   *value.Dict `arg:"lookup_dict,required"`
	Merge   value.Value `arg:"merge"`
	Default value.Value `arg:"default"`
	Base    value.Value `arg:"base"`
}

var defaultRowChoice = rowChoice{Default: "default"}

// pick returns the row for the value that data has at key, over the base and under the merge.
func (c *rowChoice) pick(meter *budget.Meter, data *value.Dict, key value.Value) (value.Value, error) {
	row := firstRow(meter, c.Table, lookupOr(data, key, ":", value.NewList()))
	if row == nil {
		row = rowOf(c.Table, c.Default)
	}
	if value.Truth(c.Base) {
		under := rowOf(c.Table, c.Base)
		if row == nil {
			row = under
		} else if dict, ok := under.(*value.Dict); ok {
			over, ok := row.(*value.Dict)
			if !ok {
				return nil, errors.New("the base and the selected row must both be mappings")
			}
			row = meter.Copy(dict)
			meter.Merge(row.(*value.Dict), over, false)
		}
	}
	return mergeOverRow(meter, row, c.Merge, false)
}

func rowOf(table *value.Dict, key value.Value) value.Value {
	return lookupOr(table, value.Tuple{key}, "", nil)
}

// firstRow returns the row for the first of the values that one of the table's globs matches.
func firstRow(meter *budget.Meter, table *value.Dict, found value.Value) value.Value {
	candidates := []value.Value{found}
	if list, ok := found.(*value.List); ok {
		candidates = list.Items
	}
	for _, candidate := range candidates {
		for pattern, row := range table.All() {
			if fnmatch.MatchWhile(meter.Check, value.Str(pattern), value.Str(candidate)) {
				if row != nil {
					return row
				}
				break
			}
		}
	}
	return nil
}

// mergeOverRow changes the row itself, as Salt does, and so the caller's table.
func mergeOverRow(meter *budget.Meter, row, merge value.Value, mergeLists bool) (value.Value, error) {
	if !value.Truth(merge) {
		return row, nil
	}
	over, ok := merge.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("merge must be a mapping, not %s", value.TypeName(merge))
	}
	if row == nil {
		return over, nil
	}
	dict, ok := row.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("merge needs the selected row to be a mapping, not %s", value.TypeName(row))
	}
	meter.Merge(dict, meter.Copy(over).(*value.Dict), mergeLists)
	return dict, nil
}
