package saltext

import (
	"strings"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/jinja/internal/stock"
	"kmaster/internal/salt/value"
)

var serialFilters = py.Table{
	"json":                    formatJSON,
	"tojson":                  toJSON,
	"yaml":                    func(c py.Call, v py.Value) py.Value { return formatYAML(c, v, true) },
	"dict_to_sls_yaml_params": slsParameters,
	"python":                  py.OfValue(func(v py.Value) py.Value { return value.Markup(stock.Pretty(v)) }),
	"yaml_dquote":             py.OfValue(func(v py.Value) string { return py.Must(codec.YAMLDoubleQuoted(py.Str(v))) }),
	"yaml_squote":             py.OfValue(func(v py.Value) string { return py.Must(codec.YAMLSingleQuoted(py.Str(v))) }),
	"yaml_encode":             yamlEncode,
}

func dumpJSON(c py.Call, v, indent py.Value, options codec.JSONOptions) string {
	py.Defined(v)
	if indent != nil {
		options.Indent, options.Multiline = value.AsInt(indent)
		if !options.Multiline {
			c.Reject(indent, "an integer as indent")
		}
	}
	return py.Must(codec.JSON(v, options))
}

func formatJSON(c py.Call, v py.Value) py.Value {
	var indent py.Value
	options := codec.JSONOptions{SortKeys: true}
	c.Bind("sort_keys?", &options.SortKeys, "indent?", &indent)
	return value.Markup(dumpJSON(c, v, indent, options))
}

var htmlSafeJSON = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`)

func toJSON(c py.Call, v py.Value) py.Value {
	var indent, separators py.Value
	options := codec.JSONOptions{ASCII: true}
	c.Bind("indent?", &indent, "sort_keys?", &options.SortKeys, "ensure_ascii?", &options.ASCII, "separators?", &separators)
	if separators != nil {
		pair := py.Unpack(separators, 2)
		options.Comma, options.Colon = c.Text(pair[0]), c.Text(pair[1])
	}
	return htmlSafeJSON.Replace(dumpJSON(c, v, indent, options))
}

func formatYAML(c py.Call, v, flow py.Value) py.Value {
	c.Bind("flow_style?", &flow)
	text := py.Must(codec.YAML(v, codec.YAMLOptions{Flow: value.Truth(flow), FlowLeaves: flow == nil}))
	return value.Markup(strings.TrimFunc(text, py.IsSpace))
}

func slsParameters(c py.Call, v py.Value) py.Value {
	parameters := py.Map(c.Dict(v).Pairs(), func(pair py.Value) py.Value { return value.NewDict(py.Items(pair)...) })
	return formatYAML(c, value.NewList(parameters...), false)
}

func yamlEncode(c py.Call, v py.Value) py.Value {
	c.Bind()
	if text, ok := value.AsString(v); ok {
		return py.Must(codec.YAMLDoubleQuoted(text))
	}
	literal, ok := codec.YAMLLiteral(v)
	if !ok {
		c.Reject(v, "a scalar")
	}
	return literal
}
