package codec

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// misplacedColon is how the parser words one of its errors.
const misplacedColon = "mapping values are not allowed"

// ParseOptions adapt ParseYAML to a kind of file.
type ParseOptions struct {
	Ordered   bool // mappings are OrderedDicts, as in SLS and pillar files
	Secrets   bool // the tag !secret is allowed
	Sensitive bool // the text may hold a secret, so messages do not quote even its keys
	// Plain, which may be nil, replaces the value of each scalar that has no quotes or tag.
	Plain func(text string, loaded value.Value) value.Value
	// Locate maps a line of the text to its source, where the text was rendered. It may be nil.
	Locate func(line int) diag.Pos
	// Meter, which may be nil, counts what parsing takes. Place, which may be nil too, tells it the source of an offset.
	Meter *budget.Meter
	Place func(offset int) diag.Pos
}

// YAMLNode is a value together with the lines on which its parts are written.
type YAMLNode struct {
	Value    value.Value
	Key      value.Value // for an entry of a mapping
	Line     int         // of the key, for an entry of a mapping
	Children []YAMLNode  // the items of a list or the entries of a mapping
}

// IsMapping reports whether the node is a mapping.
func (n YAMLNode) IsMapping() bool {
	_, ok := n.Value.(*value.Dict)
	return ok
}

// IsList reports whether the node is a list.
func (n YAMLNode) IsList() bool {
	_, ok := n.Value.(*value.List)
	return ok
}

// LoadYAML returns the value of the one document in data, or nil if there is none. `!secret text` gives a value.Secret.
func LoadYAML(origin string, data []byte) (value.Value, error) {
	node, err := ParseYAML(origin, data, ParseOptions{Secrets: true})
	return node.Value, err
}

// ParseYAML is LoadYAML with options and lines. Its messages never quote a value.
func ParseYAML(origin string, data []byte, opts ParseOptions) (YAMLNode, error) {
	data, err := tree.UTF8(origin, data)
	if err != nil {
		return YAMLNode{}, err
	}
	meter, mark := opts.Meter, opts.Meter.Mark()
	root, err := parseYAML(origin, data, opts)
	meter.Rewind(mark)
	meter.Value(root.Value, value.MaxDepth)
	return root, err
}

func parseYAML(origin string, data []byte, opts ParseOptions) (YAMLNode, error) {
	in := &input{meter: opts.Meter, data: withStartMark(data)}
	if place := opts.Place; place != nil && opts.Meter != nil {
		defer opts.Meter.Follow(opts.Meter.Follow(func() diag.Pos { return place(in.offset()) }))
	}
	opts = opts.located(origin)
	document, err := composeLeniently(in, opts)
	if document == nil {
		return YAMLNode{}, err
	}
	b := builder{ParseOptions: opts}
	return b.build(document)
}

func (opts ParseOptions) located(origin string) ParseOptions {
	if opts.Locate == nil {
		opts.Locate = func(line int) diag.Pos { return diag.Pos{File: origin, Line: line} }
	}
	return opts
}

// composeLeniently also takes flow collections that continue left of their block.
func composeLeniently(in *input, opts ParseOptions) (*yaml.Node, error) {
	mark := opts.Meter.Mark()
	document, err := compose(in, opts)
	if err != nil && strings.Contains(err.Error(), misplacedColon) {
		opts.Meter.Rewind(mark)
		*in = input{meter: in.meter, data: indentFlow(in.data)}
		return compose(in, opts)
	}
	return document, err
}

// compose returns the parser's nodes for the one document of the input, or nil.
func compose(in *input, opts ParseOptions) (*yaml.Node, error) {
	data := in.data
	opts.Meter.Spend(len(data) * byteCost)
	loader, err := yaml.NewLoader(in, yaml.WithPlugin(parserLimits{}))
	if err != nil {
		return nil, err
	}
	var document, second yaml.Node
	if err := loader.Load(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, syntaxError(err, data, opts)
	}
	if err := loader.Load(&second); err == nil {
		return nil, diag.At(opts.Locate(second.Line), "a second YAML document starts here; a file holds only one")
	} else if !errors.Is(err, io.EOF) {
		return nil, syntaxError(err, data, opts)
	}
	return document.Content[0], nil
}

// parserLimits stops the parser early on deep input. Aliases are bounded while values are built.
type parserLimits struct{}

func (parserLimits) CheckDepth(depth int, _ *yaml.DepthContext) error {
	if depth > value.MaxDepth {
		return errTooDeep
	}
	return nil
}

func (parserLimits) CheckAlias(_, _ int) error { return nil }

func syntaxError(err error, data []byte, opts ParseOptions) error {
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return diag.At(opts.Locate(0), "invalid YAML").Of(diag.Unparsable, "")
	}
	line, message := load.Mark.Line, load.Message
	switch {
	case load.Stage == yaml.ReaderStage:
		line = 1 + bytes.Count(data[:max(0, bytes.IndexFunc(data, isControl))], []byte("\n"))
	case load.Stage != yaml.ScannerStage && load.Stage != yaml.ParserStage:
		// The library would quote the anchor, which may be a password that starts with a star.
		message = "an alias names no anchor; quote a value that starts with *"
	case strings.Contains(message, "expected ':'"):
		line = load.ContextMark.Line
	case strings.Contains(message, "cannot start any token"):
		message += "; indent with spaces, and quote a value that starts with %, @ or `"
	case strings.Contains(message, misplacedColon):
		message += "; check the indentation, and quote a value that holds a colon and a space"
	case load.ContextMsg != "" && load.ContextMark.Line != line && load.ContextMark.Line > 0:
		message += " " + load.ContextMsg + " that starts at " + opts.Locate(load.ContextMark.Line).String()
	case load.ContextMsg != "":
		message += " " + load.ContextMsg
	}
	// Text pasted from a web page has these. The parser fails at the line itself or on the next.
	suspect := 0
	for text := range bytes.Lines(data) {
		suspect++
		if (suspect == line-1 || suspect == line) && bytes.ContainsRune(text, '\u00a0') {
			message += "; " + opts.Locate(suspect).String() + " has a no-break space, which YAML does not take for a space"
		}
	}
	return diag.At(opts.Locate(line), "invalid YAML: %s", message).Of(diag.Unparsable, "")
}

func isControl(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r >= 0x7f && r < 0xa0 && r != 0x85
}
