package stock

import (
	"cmp"
	"regexp"
	"slices"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

const prettyWidth = 80

var wordAndSpace = regexp.MustCompile(`[^\s\pZ]+[\s\pZ]*|[\s\pZ]+`)

// Pretty is Python's pprint.pformat.
func Pretty(v py.Value) string {
	var p prettyPrinter
	p.print(sortedKeys(v, &value.Walk{}), 0, 0)
	return p.out.String()
}

// sortedKeys copies v with the keys of its plain mappings sorted.
func sortedKeys(v py.Value, walk *value.Walk) py.Value {
	v = walk.Map(v, func(item py.Value) py.Value { return sortedKeys(item, walk) })
	dict, ok := v.(*value.Dict)
	if !ok || dict.Ordered {
		return v
	}
	keys := dict.Keys()
	slices.SortStableFunc(keys, func(a, b py.Value) int {
		order, _ := value.Compare(a, b) // Keys without an order go by their types.
		return cmp.Or(order, cmp.Compare(value.TypeName(a), value.TypeName(b)))
	})
	sorted := value.NewDict()
	for _, key := range keys {
		sorted.Set(key, dict.Get(key))
	}
	return sorted
}

type prettyPrinter struct{ out py.Builder }

// print writes v at the given column, leaving room for the brackets and commas that follow on its last line.
func (p *prettyPrinter) print(v py.Value, column, room int) {
	oneLine := value.OrderedRepr(v)
	if py.Len(oneLine) <= prettyWidth-column-room {
		p.out.Add(oneLine)
		return
	}
	switch v := v.(type) {
	case *value.List:
		p.items("[", v.Items, "]", column, room, p.print)
	case value.Tuple:
		closer := ")"
		if len(v) == 1 {
			closer = ",)"
		}
		p.items("(", v, closer, column, room, p.print)
	case *value.Dict:
		if v.Ordered && v.Len() > 0 {
			p.items("OrderedDict([", v.Pairs(), "])", column, room, p.print)
		} else {
			p.items("{", v.Pairs(), "}", column, room, p.entry)
		}
	case string, value.Secret:
		p.text(value.Str(v), column, room)
	default:
		p.out.Add(oneLine)
	}
}

func (p *prettyPrinter) items(opener string, items []py.Value, closer string, column, room int, write func(py.Value, int, int)) {
	column += len(opener)
	p.out.Add(opener)
	for i, item := range items {
		if i == len(items)-1 {
			write(item, column, room+len(closer))
			break
		}
		write(item, column, 1)
		p.out.Add(",\n", py.Repeat(" ", column))
	}
	p.out.Add(closer)
}

func (p *prettyPrinter) entry(pair py.Value, column, room int) {
	key := value.Repr(pair.(value.Tuple)[0]) + ": "
	p.out.Add(key)
	p.print(pair.(value.Tuple)[1], column+py.Len(key), room)
}

// text writes a long string as adjacent literals, in parentheses if it stands alone.
func (p *prettyPrinter) text(text string, column, room int) {
	alone := column == 0
	if alone {
		column, room = 1, room+1
	}
	var chunks []string
	lines := py.SplitLines(text, true)
	for i, line := range lines {
		py.CheckItems(len(line))
		current, parts := "", wordAndSpace.FindAllString(line, -1)
		for j, part := range parts {
			limit := prettyWidth - column
			if i == len(lines)-1 && j == len(parts)-1 {
				limit -= room
			}
			if current != "" && py.Len(value.Repr(current+part)) > limit {
				chunks, current = append(chunks, current), ""
			}
			current += part
		}
		chunks = append(chunks, current)
	}
	joined := py.Join(chunks, "\n"+py.Repeat(" ", column), func(chunk string) string { return value.Repr(chunk) })
	switch {
	case len(chunks) < 2:
		p.out.Add(value.Repr(text))
	case alone:
		p.out.Add("(", joined, ")")
	default:
		p.out.Add(joined)
	}
}
