package jmespath

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

// signatures gives the types of each function's arguments. A plural is an array of that type, and ... repeats the last.
var signatures = map[string]string{
	"abs": "number", "avg": "numbers", "ceil": "number", "contains": "array|string any", "ends_with": "string string", "floor": "number",
	"join": "string strings", "keys": "object", "length": "string|array|object", "map": "expression array", "max": "numbers|strings",
	"max_by": "array expression", "merge": "object ...", "min": "numbers|strings", "min_by": "array expression", "not_null": "any ...",
	"reverse": "array|string", "sort": "numbers|strings", "sort_by": "array expression", "starts_with": "string string", "sum": "numbers",
	"to_array": "any", "to_number": "any", "to_string": "any", "type": "any", "values": "object",
}

func hasType(v py.Value, types string) bool {
	return slices.ContainsFunc(strings.Split(types, "|"), func(wanted string) bool {
		list, isList := v.(*value.List)
		if single, plural := strings.CutSuffix(wanted, "s"); plural {
			return isList && !slices.ContainsFunc(list.Items, func(item py.Value) bool { return typeOf(item) != single })
		}
		return typeOf(v) == wanted || wanted == "any" && typeOf(v) != "expression"
	})
}

func checkArguments(function token, args []py.Value) {
	signature, repeats := strings.CutSuffix(signatures[py.Str(function.value)], " ...")
	types := strings.Fields(signature)
	switch {
	case len(types) == 0:
		function.fail(fmt.Sprintf("there is no function %s", function.value))
	case len(args) < len(types) || len(args) > len(types) && !repeats:
		function.fail(fmt.Sprintf("%s takes %d arguments, not %d", function.value, len(types), len(args)))
	}
	for i, arg := range args {
		if wanted := types[min(i, len(types)-1)]; !hasType(arg, wanted) {
			function.fail(fmt.Sprintf("%s wants %s, got %s", function.value, strings.ReplaceAll(wanted, "|", " or "), typeOf(arg)))
		}
	}
}

func (e evaluator) apply(function token, args []py.Value) py.Value {
	checkArguments(function, args)
	filter := func(name string, more ...py.Value) py.Value {
		return e.engine.Filter(name, args[0], py.Args{Positional: more})
	}
	switch name, first := py.Str(function.value), args[0]; name {
	case "abs", "length", "sum":
		return filter(name)
	case "avg":
		if py.Len(first) == 0 {
			return nil
		}
		return filter(name)
	case "ceil", "floor":
		exact, _ := value.AsFloat(first)
		return py.Truncate(map[string]func(float64) float64{"ceil": math.Ceil, "floor": math.Floor}[name](exact))
	case "contains":
		return py.Contains(first, args[1])
	case "starts_with":
		return strings.HasPrefix(py.Str(first), py.Str(args[1]))
	case "ends_with":
		return strings.HasSuffix(py.Str(first), py.Str(args[1]))
	case "join":
		return e.engine.Filter(name, args[1], py.Args{Positional: args[:1]})
	case "keys":
		return e.made(value.NewList(first.(*value.Dict).Keys()...))
	case "values":
		return e.made(valuesOf(first))
	case "map":
		return e.made(value.NewList(py.Map(py.Items(args[1]), first.(query))...))
	case "merge":
		merged := value.NewDict()
		for _, arg := range args {
			merged.Update(arg.(*value.Dict))
		}
		return e.made(merged)
	case "not_null":
		return args[max(0, slices.IndexFunc(args, func(arg py.Value) bool { return arg != nil }))]
	case "reverse":
		return e.made(py.Slice(first, nil, nil, -1))
	case "type":
		return typeOf(first)
	case "to_array", "to_number", "to_string":
		return e.convert(strings.TrimPrefix(name, "to_"), first)
	}
	return e.order(function, args)
}

func (e evaluator) convert(to string, v py.Value) py.Value {
	switch {
	case typeOf(v) == to:
		return v
	case to == "array":
		return e.made(value.NewList(v))
	case to == "string":
		e.engine.Charge(v)
		return e.made(py.Must(codec.JSON(v, codec.JSONOptions{ASCII: true, Comma: ",", Colon: ":"})))
	case typeOf(v) != "string":
		return nil
	}
	if whole, ok := py.ParseInt(py.Str(v), 10); ok {
		return whole
	}
	if fraction, ok := py.ParseFloat(py.Str(v)); ok {
		return fraction
	}
	return nil
}

// order is sort, min and max, with or without _by.
func (e evaluator) order(function token, args []py.Value) py.Value {
	name, byKey := strings.CutSuffix(py.Str(function.value), "_by")
	items, key := py.Items(args[0]), query(identity)
	if byKey {
		key = args[1].(query)
		if !hasType(value.NewList(py.Map(items, key)...), "numbers|strings") {
			function.fail(name + "_by wants an expression that gives only numbers or only strings")
		}
	}
	sorted := py.Sorted(e.engine, items, key, name == "max")
	switch {
	case name == "sort":
		return e.made(value.NewList(sorted...))
	case len(sorted) == 0:
		return nil
	}
	return sorted[0]
}
