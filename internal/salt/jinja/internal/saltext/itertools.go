package saltext

import (
	"slices"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

// bindLists binds further lists and the given keywords. It returns the items of v and of each list.
func bindLists(c py.Call, v py.Value, keywords ...any) [][]py.Value {
	var others []py.Value
	c.Bind(append([]any{"*", &others}, keywords...)...)
	return py.Map(append([]py.Value{v}, others...), py.Items)
}

func lengths(lists [][]py.Value) []int {
	return py.Map(lists, func(items []py.Value) int { return len(items) })
}

func transpose(lists [][]py.Value, length int, fill py.Value) py.Value {
	py.CheckItems(length * len(lists))
	rows := make([]py.Value, length)
	for i := range rows {
		rows[i] = value.Tuple(py.Map(lists, func(items []py.Value) py.Value {
			if i < len(items) {
				return items[i]
			}
			return fill
		}))
	}
	return py.NewIterator(rows)
}

func zip(c py.Call, v py.Value) py.Value {
	lists := bindLists(c, v)
	return transpose(lists, slices.Min(lengths(lists)), nil)
}

func zipLongest(c py.Call, v py.Value) py.Value {
	var fill py.Value
	lists := bindLists(c, v, "fillvalue?", &fill)
	return transpose(lists, slices.Max(lengths(lists)), fill)
}

func compress(c py.Call, v py.Value) py.Value {
	var kept []py.Value
	selectors := py.Items(c.One())
	for i, item := range py.Items(v) {
		if i < len(selectors) && value.Truth(selectors[i]) {
			kept = append(kept, item)
		}
	}
	return py.NewIterator(kept)
}

// tuples yields each way to take one item from every pool, the pools being repeated a number of times.
// The positions taken so far must allow each further one.
func tuples(c py.Call, pools [][]py.Value, times int, allows func(chosen []int, next int) bool) py.Value {
	if times < 0 || times > value.MaxDepth || times*len(pools) > value.MaxDepth {
		py.Raise("%s: the length of a tuple must be between 0 and the limit of %d", c.Name, value.MaxDepth)
	}
	pools = slices.Repeat(pools, times)
	var rows []py.Value
	var extend func(chosen []int, row value.Tuple)
	extend = func(chosen []int, row value.Tuple) {
		if len(row) == len(pools) {
			c.Engine.Meter().Spend((len(row) + 2) * budget.ItemSize)
			rows = append(rows, slices.Clone(row))
			py.CheckItems(len(rows) * len(pools))
			return
		}
		for i, item := range pools[len(row)] {
			c.Engine.Step()
			if len(chosen) == 0 || allows(chosen, i) {
				extend(append(chosen, i), append(row, item))
			}
		}
	}
	extend(make([]int, 0, len(pools)), make(value.Tuple, 0, len(pools)))
	return py.NewIterator(rows)
}

func product(c py.Call, v py.Value) py.Value {
	times := 1
	pools := bindLists(c, v, "repeat?", &times)
	return tuples(c, pools, times, func([]int, int) bool { return true })
}

func choosing(allows func(chosen []int, next int) bool) py.Builtin {
	return func(c py.Call, v py.Value) py.Value {
		items := py.Items(v)
		size := len(items)
		c.Bind("r?", &size)
		return tuples(c, [][]py.Value{items}, size, allows)
	}
}
