package codec

import (
	"slices"

	"go.yaml.in/yaml/v4"

	"kmaster/internal/salt/value"
)

// PlainScalar is a key or a value that is written without quotes or a tag, and is read as a number or a boolean.
type PlainScalar struct {
	Text   string
	Value  value.Value
	Line   int
	Path   []string // the keys above it, its own included unless it is a key
	IsKey  bool
	InList bool // it is an item of a list
}

// PlainScalars returns those of a document, in order. One that does not parse has none.
func PlainScalars(data []byte) []PlainScalar {
	document, _ := composeLeniently(&input{data: data}, ParseOptions{}.located(""))
	if document == nil {
		return nil
	}
	return appendPlains(nil, document, PlainScalar{})
}

func appendPlains(found []PlainScalar, n *yaml.Node, at PlainScalar) []PlainScalar {
	if n.Kind == yaml.ScalarNode && n.Style == 0 {
		at.Value = YAMLScalar(n.Value)
		switch at.Value.(type) {
		case bool, int, float64:
			at.Text, at.Line, at.Path = n.Value, n.Line, slices.Clone(at.Path)
			found = append(found, at)
		}
	}
	for i, child := range n.Content {
		inner := PlainScalar{Path: at.Path, InList: n.Kind == yaml.SequenceNode, IsKey: n.Kind == yaml.MappingNode && i%2 == 0}
		if !inner.InList && !inner.IsKey {
			inner.Path = append(inner.Path, n.Content[i-1].Value)
		}
		found = appendPlains(found, child, inner)
	}
	return found
}
