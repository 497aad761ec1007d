package jmespath

import (
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

// evaluator makes the queries that count against a render's limits.
type evaluator struct{ engine py.Engine }

// typeOf returns JMESPath's name for the type of a value.
func typeOf(v py.Value) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case int, float64:
		return "number"
	case *value.List:
		return "array"
	case *value.Dict:
		return "object"
	case query:
		return "expression"
	}
	if py.IsString(v) {
		return "string"
	}
	return value.TypeName(v)
}

// holds is the truth of a value. Unlike in Python, 0 is true.
func holds(v py.Value) bool { return typeOf(v) == "number" || value.Truth(v) }

func then(first, second query) query { return func(v py.Value) py.Value { return second(first(v)) } }

func field(key py.Value) query {
	return func(v py.Value) py.Value {
		mapping, _ := v.(*value.Dict)
		return mapping.Get(key)
	}
}

func index(at int) query {
	return func(v py.Value) py.Value {
		list, ok := v.(*value.List)
		if !ok || at >= len(list.Items) || at < -len(list.Items) {
			return nil
		}
		return list.Items[(at+len(list.Items))%len(list.Items)]
	}
}

func slice(bounds [3]py.Value) query {
	return func(v py.Value) py.Value {
		if typeOf(v) != "array" {
			return nil
		}
		return py.Slice(v, bounds[0], bounds[1], bounds[2])
	}
}

func valuesOf(v py.Value) py.Value {
	if mapping, ok := v.(*value.Dict); ok {
		return value.NewList(mapping.Values()...)
	}
	return nil
}

func compare(operator string, a, b py.Value) py.Value {
	kind := typeOf(a)
	switch {
	case operator == "==" || operator == "!=":
		return (kind == typeOf(b) && value.Equal(a, b)) == (operator == "==")
	case !ordered(kind) || !ordered(typeOf(b)):
		return nil
	}
	return py.Compare(operator, a, b)
}

func ordered(kind string) bool { return kind == "number" || kind == "string" }

// made counts a new value.
func (e evaluator) made(v py.Value) py.Value {
	e.engine.Meter().Value(v, 1)
	return v
}

// project applies each to the items of a list that pass the test, which may be nil, and leaves out the nulls.
func (e evaluator) project(source, test, each query) query {
	return func(v py.Value) py.Value {
		list, ok := source(v).(*value.List)
		if !ok {
			return nil
		}
		results := value.NewList()
		for i := range list.Items {
			e.engine.Step()
			if item := list.Items[i]; test == nil || holds(test(item)) {
				if result := each(item); result != nil {
					results.Items = append(results.Items, result)
				}
			}
		}
		return e.made(results)
	}
}

func (e evaluator) flatten(v py.Value) py.Value {
	list, ok := v.(*value.List)
	if !ok {
		return nil
	}
	flat := value.NewList()
	for _, item := range list.Items {
		inner, isList := item.(*value.List)
		if !isList {
			inner = value.NewList(item)
		}
		e.engine.Step()
		py.CheckItems(len(flat.Items) + len(inner.Items))
		e.engine.Meter().Spend(len(inner.Items) * budget.ItemSize)
		flat.Items = append(flat.Items, inner.Items...)
	}
	return flat
}

func (e evaluator) selectList(items []query) query {
	return func(v py.Value) py.Value {
		if v == nil {
			return nil
		}
		return e.made(value.NewList(py.Map(items, func(item query) py.Value { return item(v) })...))
	}
}

func (e evaluator) selectMapping(keys []py.Value, items []query) query {
	return func(v py.Value) py.Value {
		if v == nil {
			return nil
		}
		mapping := value.NewDict()
		for i, key := range keys {
			mapping.Set(key, items[i](v))
		}
		return e.made(mapping)
	}
}
