package saltext

import (
	"encoding/hex"
	"strings"

	"kmaster/internal/salt/jinja/internal/jmespath"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

// In Salt, the json_decode filters are older names of those that encode.
var convertingFilters = py.Table{
	"json_encode_dict": encodeDict,
	"json_decode_dict": encodeDict,
	"json_encode_list": encodeList,
	"json_decode_list": encodeList,
	"json_query":       queryJSON,
	"mac_str_to_bytes": macBytes,
	"mysql_to_dict":    readMySQLTable,
	"xml":              formatXML,
}

func encodeDict(c py.Call, v py.Value) py.Value {
	c.Bind()
	return withBytes(c, py.Plain(c.Dict(v)))
}

func encodeList(c py.Call, v py.Value) py.Value {
	c.Bind()
	return withBytes(c, value.NewList(py.Items(v)...))
}

// withBytes returns a copy of a value in which each text is bytes, and each tuple a list.
func withBytes(c py.Call, v py.Value) py.Value {
	var convert func(py.Value, int) py.Value
	convert = func(v py.Value, depth int) py.Value {
		if c.Engine.Step(); depth > value.MaxDepth {
			py.RaiseLimit("%s: the value is past the nesting limit of %d", c.Name, value.MaxDepth)
		}
		if items, ok := value.AsSequence(v); ok {
			v = value.NewList(py.Map(items, func(item py.Value) py.Value { return convert(item, depth+1) })...)
		} else if mapping, ok := v.(*value.Dict); ok {
			converted := value.NewDict()
			for key, item := range mapping.All() {
				converted.Set(py.Key(convert(key, depth+1)), convert(item, depth+1))
			}
			v = converted
		} else if text, ok := value.AsString(v); ok {
			v = py.Bytes(text)
		}
		c.Engine.Meter().Value(v, 0)
		return v
	}
	return convert(v, 0)
}

func queryJSON(c py.Call, v py.Value) py.Value {
	var expression string
	c.Bind("expr", &expression)
	py.Defined(v)
	return jmespath.Search(c.Engine, expression, v)
}

func macBytes(c py.Call, v py.Value) py.Value {
	c.Bind()
	text := c.Text(v)
	if len(text) == len("00:00:00:00:00:00") {
		text = strings.ReplaceAll(text, text[2:3], "")
	}
	const size = 6
	data, err := hex.DecodeString(text)
	if err != nil || len(data) != size {
		c.Reject(v, "a MAC address")
	}
	return py.Bytes(data)
}

// readMySQLTable reads the lines of a table as the mysql program draws it, and returns its rows by one column.
func readMySQLTable(c py.Call, v py.Value) py.Value {
	var key py.Value
	c.Bind("key", &key)
	rows := value.NewDict()
	var titles []string
	for _, item := range py.Items(v) {
		line := c.Text(item)
		if line == "" || line[0] == '+' {
			continue
		}
		cells := py.Map(strings.Split(line, "|"), strings.TrimSpace)
		if len(titles) < 2 {
			titles = cells
			continue
		}
		if len(cells) < len(titles)-1 {
			py.Raise("%s: a row has fewer cells than there are columns", c.Name)
		}
		row := value.NewDict()
		for i := 1; i < len(titles)-1; i++ {
			row.Set(titles[i], toNumber(py.Call{Name: c.Name}, cells[i]))
		}
		id, found := row.Lookup(py.Key(key))
		if !found {
			py.Raise("%s: the table has no column %s", c.Name, value.Repr(key))
		}
		c.Engine.Step()
		c.Engine.Charge(row)
		rows.Set(id, row)
	}
	return rows
}
