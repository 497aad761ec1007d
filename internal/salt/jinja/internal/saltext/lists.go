package saltext

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

var listFilters = py.Table{
	"is_list":              py.OfValue(isList),
	"is_iter":              py.OfValue(isCollection),
	"sequence":             py.OfValue(asSequence),
	"unique":               unique,
	"min":                  extreme("<"),
	"max":                  extreme(">"),
	"avg":                  average,
	"union":                setOperation((*py.Set).Union, union),
	"intersect":            setOperation((*py.Set).Intersection, intersection),
	"difference":           setOperation((*py.Set).Difference, difference),
	"symmetric_difference": setOperation((*py.Set).SymmetricDifference, symmetricDifference),
	"compare_lists":        compareLists,
	"exactly_n_true":       exactlyTrue,
	"exactly_one_true":     exactlyTrue,
	"substring_in_list":    substringInList,
	"sorted_ignorecase":    sortIgnoringCase,
	"flatten":              flatten,
	"random_sample":        sample,
	"random_shuffle":       shuffle,

	"zip":                           zip,
	"zip_longest":                   zipLongest,
	"compress":                      compress,
	"product":                       product,
	"permutations":                  choosing(func(chosen []int, next int) bool { return !slices.Contains(chosen, next) }),
	"combinations":                  choosing(func(chosen []int, next int) bool { return next > chosen[len(chosen)-1] }),
	"combinations_with_replacement": choosing(func(chosen []int, next int) bool { return next >= chosen[len(chosen)-1] }),
}

// hashableKind is isinstance(v, Hashable), by which Salt chooses between lists and sets.
func hashableKind(v py.Value) bool {
	switch value.TypeName(v) {
	case "list", "dict", "set", "dict_keys", "dict_items", "odict_keys", "odict_items":
		return false
	}
	return true
}

func isCollection(v py.Value) bool { return !py.IsString(v) && py.Iterable(v) }

func asSequence(v py.Value) py.Value {
	switch v.(type) {
	case *value.List, value.Tuple, *value.Dict, *py.Set:
		return v
	}
	return value.NewList(v)
}

// members is a collection that is quick to search for whatever is hashable.
type members struct {
	engine py.Engine
	keyed  value.Dict
	others []py.Value
}

func (m *members) has(item py.Value) bool {
	m.engine.Step()
	if value.Hashable(item) {
		return m.keyed.Has(item)
	}
	return py.Index(m.others, item) >= 0
}

// add returns whether the item is new.
func (m *members) add(item py.Value) bool {
	switch {
	case m.has(item):
		return false
	case value.Hashable(item):
		m.keyed.Set(item, nil)
	default:
		m.others = append(m.others, item)
	}
	return true
}

// within returns the test "item in container".
func within(c py.Call, container py.Value) func(py.Value) bool {
	items, ok := value.AsSequence(container)
	if !ok {
		return func(item py.Value) bool { return py.Contains(container, item) }
	}
	m := &members{engine: c.Engine}
	for _, item := range items {
		m.add(item)
	}
	return m.has
}

func distinct(c py.Call, items []py.Value) *value.List {
	seen := members{engine: c.Engine}
	return value.NewList(slices.DeleteFunc(slices.Clone(items), func(item py.Value) bool { return !seen.add(item) })...)
}

func unique(c py.Call, v py.Value) py.Value {
	c.Bind()
	if hashableKind(v) {
		return py.NewSet(py.Items(v))
	}
	return distinct(c, py.Items(v))
}

func setOperation(ofSets func(a, b *py.Set) *py.Set, ofLists func(c py.Call, a, b py.Value) []py.Value) py.Builtin {
	return func(c py.Call, v py.Value) py.Value {
		other := c.One()
		if hashableKind(v) && hashableKind(other) {
			return ofSets(py.NewSet(py.Items(v)), py.NewSet(py.Items(other)))
		}
		return distinct(c, ofLists(c, v, other))
	}
}

func union(_ py.Call, a, b py.Value) []py.Value { return py.Items(py.Binary("+", a, b)) }

func difference(c py.Call, a, b py.Value) []py.Value {
	return slices.DeleteFunc(slices.Clone(py.Items(a)), within(c, b))
}

func intersection(c py.Call, a, b py.Value) []py.Value {
	has := within(c, b)
	return slices.DeleteFunc(slices.Clone(py.Items(a)), func(item py.Value) bool { return !has(item) })
}

func symmetricDifference(c py.Call, a, b py.Value) []py.Value {
	return difference(c, value.Tuple(union(c, a, b)), value.Tuple(intersection(c, a, b)))
}

func compareLists(c py.Call, old py.Value) py.Value {
	var current py.Value
	c.Bind("new", &current)
	changes := value.NewDict()
	if added := difference(c, current, old); len(added) > 0 {
		changes.Set("new", value.NewList(added...))
	}
	if removed := difference(c, old, current); len(removed) > 0 {
		changes.Set("old", value.NewList(removed...))
	}
	return changes
}

func extreme(op string) py.Builtin {
	return func(c py.Call, v py.Value) py.Value {
		c.Bind()
		items := py.Items(v)
		if len(items) == 0 {
			py.Raise("%s: the sequence is empty", c.Name)
		}
		best := items[0]
		for _, item := range items[1:] {
			if py.Compare(op, item, best) {
				best = item
			}
		}
		return best
	}
}

func average(c py.Call, v py.Value) py.Value {
	c.Bind()
	if !hashableKind(v) {
		return py.Binary("/", c.Engine.Filter("sum", v, py.Args{}), py.Len(v))
	}
	number := c.Engine.Filter("float", v, py.Args{Positional: []py.Value{nil}})
	if number == nil {
		c.Reject(v, "a list or a number")
	}
	return number
}

func exactlyTrue(c py.Call, v py.Value) py.Value {
	amount := 1
	c.Bind("amount?", &amount)
	items := py.Items(v)
	return len(items)-len(slices.DeleteFunc(slices.Clone(items), value.Truth)) == max(amount, 0)
}

func substringInList(c py.Call, v py.Value) py.Value {
	return slices.ContainsFunc(py.Items(c.One()), func(item py.Value) bool { return py.Contains(item, v) })
}

func sortIgnoringCase(c py.Call, v py.Value) py.Value {
	c.Bind()
	return value.NewList(py.Sorted(c.Engine, py.Items(v), func(item py.Value) py.Value { return strings.ToLower(c.Text(item)) }, false)...)
}

func flatten(c py.Call, v py.Value) py.Value {
	levels, keepNulls := math.MaxInt, false
	c.Bind("levels?", &levels, "preserve_nulls?", &keepNulls)
	var flat []py.Value
	var walk value.Walk
	var visit func(items []py.Value, levels int)
	visit = func(items []py.Value, levels int) {
		walk.Enter(len(items))
		defer walk.Leave()
		for _, item := range items {
			switch {
			case !keepNulls && py.Index([]py.Value{nil, "None", "null"}, item) >= 0:
			case levels > 0 && isCollection(item):
				visit(py.Items(item), levels-1)
			default:
				flat = append(flat, item)
				py.CheckItems(len(flat))
			}
		}
	}
	visit(py.Items(v), levels)
	return value.NewList(flat...)
}

func shuffled(c py.Call, v, seed py.Value) []py.Value {
	if seed != nil {
		py.Raise("%s: a seed is not supported, since the order would not be Python's", c.Name)
	}
	items := slices.Clone(py.Items(v))
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func shuffle(c py.Call, v py.Value) py.Value {
	var seed py.Value
	c.Bind("seed?", &seed)
	return value.NewList(shuffled(c, v, seed)...)
}

func sample(c py.Call, v py.Value) py.Value {
	var size, seed py.Value
	c.Bind("size", &size, "seed?", &seed)
	items := shuffled(c, v, seed)
	if count(c, size) > len(items) {
		py.Raise("random_sample: the sample is larger than the list")
	}
	return value.NewList(items[:count(c, size)]...)
}
