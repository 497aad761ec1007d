package render

import (
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

// Parse parses the text with the Ordered and Secrets of opts. The result is shared and must not be changed.
// It may run while the renderer goes on to other files.
func (s *Source) Parse(opts codec.ParseOptions) (codec.YAMLNode, error) {
	meter := s.Meter()
	meter.At(diag.Pos{File: s.Origin})
	if s.format == "py" {
		return nodeOf(value.DeepCopy(s.data), opts.Ordered), nil
	}
	if s.format == "yaml" {
		opts.Locate, opts.Place, opts.Sensitive = s.Pos, s.place, s.Sensitive
		return s.cache.yaml(s.Origin, s.Text, opts)
	}
	return s.cache.node(parseKey{s.Text, s.format, opts.Ordered, false}, s.Sensitive, func() (codec.YAMLNode, error) {
		if strings.TrimSpace(s.Text) == "" {
			return codec.YAMLNode{}, nil
		}
		v, err := codec.ParseJSONWithin(meter, s.Origin, []byte(s.Text))
		if err == nil {
			defer meter.Rewind(meter.Mark())
			meter.Spend(meter.Measure(v).Structure * nodeFactor)
			return nodeOf(v, opts.Ordered), nil
		}
		problem := diag.From(err)[0]
		problem.Pos = s.Pos(problem.Line)
		return codec.YAMLNode{}, problem
	})
}

// nodeOf gives parsed JSON the shape of parsed YAML, without lines.
func nodeOf(v value.Value, ordered bool) codec.YAMLNode {
	node := codec.YAMLNode{Value: v}
	switch v := v.(type) {
	case *value.List:
		node.Children = slices.Grow(node.Children, len(v.Items))
		for _, item := range v.Items {
			node.Children = append(node.Children, nodeOf(item, ordered))
		}
	case *value.Dict:
		v.Ordered, node.Children = ordered, slices.Grow(node.Children, v.Len())
		for key, item := range v.All() {
			child := nodeOf(item, ordered)
			child.Key = key
			node.Children = append(node.Children, child)
		}
	}
	return node
}

// value returns the source's data for a template to keep.
func (s *Source) value(ordered bool) (value.Value, error) {
	if s.format == "" {
		return s.Text, nil
	}
	if s.format == "py" {
		return s.data, nil
	}
	node, err := s.Parse(codec.ParseOptions{Ordered: ordered})
	if node.Value == nil {
		return value.NewDict(), err
	}
	return s.Meter().Copy(node.Value), err
}
