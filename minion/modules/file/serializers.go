package file

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

// serializer is one format of file.serialize. Its fields are what serializer_opts may set.
type serializer interface {
	// normal returns the data as parse would, once it is written.
	normal(data value.Value) (value.Value, error)
	parse(origin, text string) (value.Value, error)
	write(data value.Value) (string, error)
}

func newSerializer(name string, options value.Value) (serializer, error) {
	settings := value.NewDict()
	for _, item := range arguments.OneOrMany(options) {
		setting, ok := item.(*value.Dict)
		if !ok {
			return nil, arguments.Invalid("serializer_opts", "want a list such as - indent: 4")
		}
		settings.Update(setting)
	}
	isNull := func(name string) bool { return settings.Has(name) && settings.Get(name) == nil }
	var format serializer
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "json":
		format = &jsonFormat{Indent: 2, SortKeys: true, Separators: []string{",", ": "}, oneLine: isNull("indent")}
	case "yaml":
		format = &yamlFormat{SortKeys: true, Unicode: true, flowLeaves: isNull("default_flow_style")}
	case "toml":
		format = &tomlFormat{}
	case "configparser":
		format = &iniFormat{}
	default:
		return nil, arguments.Unsupported("serializer", "%s is not supported; there are json, yaml, toml and configparser", name)
	}
	rest, err := arguments.Decode(format, settings)
	if err != nil {
		return nil, &arguments.Error{Name: "serializer_opts", Err: err}
	} else if rest.Len() > 0 {
		return nil, arguments.Unsupported("serializer_opts", "%s is not supported", value.Str(rest.Keys()[0]))
	}
	return format, nil
}

type jsonFormat struct {
	Indent     int      `arg:"indent"`
	SortKeys   bool     `arg:"sort_keys"`
	ASCII      bool     `arg:"ensure_ascii"`
	Separators []string `arg:"separators"`
	oneLine    bool
}

// normal makes every key a text, so that a merge does not put 80 beside "80".
func (j *jsonFormat) normal(data value.Value) (value.Value, error) {
	text, err := codec.JSON(data, codec.JSONOptions{})
	if err != nil {
		return nil, err
	}
	return j.parse("dataset", text)
}

func (*jsonFormat) parse(origin, text string) (value.Value, error) {
	return codec.ParseExactJSON(origin, []byte(text))
}

func (j *jsonFormat) write(data value.Value) (string, error) {
	if len(j.Separators) != 2 {
		return "", arguments.Invalid("serializer_opts", "separators: want two, such as [',', ': ']")
	}
	if holdsBinary(data) {
		return "", errors.New("JSON cannot hold bytes that are not UTF-8; encode them in Base64")
	}
	options := codec.JSONOptions{SortKeys: j.SortKeys, ASCII: j.ASCII, Comma: j.Separators[0], Colon: j.Separators[1]}
	if !j.oneLine {
		options.Indent, options.Multiline = j.Indent, true
	}
	text, err := codec.JSON(data, options)
	return text + "\n", err
}

func holdsBinary(v value.Value) bool {
	text, _ := value.AsString(v)
	return !utf8.ValidString(text) || slices.ContainsFunc(value.Children(v), holdsBinary)
}

type yamlFormat struct {
	Flow       bool `arg:"default_flow_style"`
	Start      bool `arg:"explicit_start"`
	End        bool `arg:"explicit_end"`
	Indent     int  `arg:"indent"`
	Width      int  `arg:"width"`
	SortKeys   bool `arg:"sort_keys"`
	Unicode    bool `arg:"allow_unicode"`
	flowLeaves bool
}

func (*yamlFormat) normal(data value.Value) (value.Value, error) { return data, nil }

func (*yamlFormat) parse(origin, text string) (value.Value, error) {
	node, err := codec.ParseYAML(origin, []byte(text), codec.ParseOptions{Ordered: true, Sensitive: true, Plain: codec.ExactScalar})
	return node.Value, err
}

func (y *yamlFormat) write(data value.Value) (string, error) {
	text, err := codec.YAML(value.DeepCopy(data), codec.YAMLOptions{
		Flow: y.Flow, FlowLeaves: y.flowLeaves, SortKeys: y.SortKeys, Start: y.Start, Indent: y.Indent, Width: y.Width, ASCII: !y.Unicode,
	})
	if y.End {
		text += "...\n"
	}
	return text, err
}

type iniFormat struct{}

func (*iniFormat) normal(data value.Value) (value.Value, error) { return codec.INISections(data) }

func (*iniFormat) parse(origin, text string) (value.Value, error) {
	return codec.ParseINI(origin, text)
}

func (*iniFormat) write(data value.Value) (string, error) {
	sections, err := codec.INISections(data)
	if err != nil {
		return "", err
	}
	return codec.INI(sections) + "\n", nil
}
