package codec

import (
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
)

const (
	// maxExpansion bounds the values that a document's aliases stand for.
	maxExpansion = 1_000_000
	// bytesPerValue makes a long text count as several values.
	bytesPerValue = 64
)

// anchorName is stricter than the parser, which would take most of a password such as &x!9 for an anchor.
var anchorName = regexp.MustCompile(`^[\w-]+$`)

var errTooDeep = diag.Errorf(diag.PastLimit, "", "past the nesting limit of %d", value.MaxDepth)

// builder turns the parser's nodes into values. An alias shares its anchor's value, as in Python.
type builder struct {
	ParseOptions
	anchors        map[*yaml.Node]anchor
	size, expanded int // values so far: in all, and through aliases
	depth, deepest int
}

type anchor struct {
	node         YAMLNode
	size, height int
}

func (b *builder) fail(line int, format string, args ...any) (YAMLNode, error) {
	return YAMLNode{}, diag.At(b.Locate(line), format, args...)
}

func (b *builder) build(n *yaml.Node) (YAMLNode, error) {
	b.Meter.Check()
	if n.Kind == yaml.AliasNode {
		return b.alias(n)
	}
	if n.Anchor == "" {
		return b.construct(n)
	}
	if !anchorName.MatchString(n.Anchor) {
		return b.fail(n.Line, "this is no name for an anchor; quote a value that starts with &")
	}
	b.Meter.Spend(nodeCost)
	size, deepest := b.size, b.deepest
	b.deepest = b.depth
	node, err := b.construct(n)
	if b.anchors == nil {
		b.anchors = map[*yaml.Node]anchor{}
	}
	b.anchors[n] = anchor{node, b.size - size, b.deepest - b.depth}
	b.deepest = max(b.deepest, deepest)
	return node, err
}

func (b *builder) alias(n *yaml.Node) (YAMLNode, error) {
	target, ok := b.anchors[n.Alias]
	if !ok {
		return b.fail(n.Line, "an alias refers to a value that contains it")
	}
	b.size += target.size
	b.expanded += target.size
	if b.expanded > maxExpansion {
		return b.fail(n.Line, "%w", diag.Errorf(diag.PastLimit, "", "past the alias expansion limit of %d values", maxExpansion))
	}
	b.deepest = max(b.deepest, b.depth+target.height)
	if b.deepest > value.MaxDepth {
		return b.fail(n.Line, "%w", errTooDeep)
	}
	target.node.Line = n.Line
	return target.node, nil
}

func (b *builder) construct(n *yaml.Node) (YAMLNode, error) {
	b.size += 1 + len(n.Value)/bytesPerValue
	if n.Kind == yaml.ScalarNode {
		v, err := b.scalar(n)
		if err != nil {
			return b.fail(n.Line, "%v", err)
		}
		return YAMLNode{Value: v, Line: n.Line}, nil
	}
	if n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!map" && n.Tag != "!!seq" && (n.Tag != "!!omap" || n.Kind != yaml.MappingNode) {
		return b.fail(n.Line, "this tag cannot stand before a list or a mapping; !secret marks one text at a time")
	}
	b.depth++
	defer func() { b.depth-- }()
	b.deepest = max(b.deepest, b.depth)
	if b.depth > value.MaxDepth {
		return b.fail(n.Line, "%w", errTooDeep)
	}
	if n.Kind == yaml.MappingNode {
		return b.mapping(n)
	}
	// Each value takes the place of the parser's node, which is larger, and so needs no room of its own.
	children, items := make([]YAMLNode, len(n.Content)), make([]value.Value, len(n.Content))
	for i, item := range n.Content {
		child, err := b.build(item)
		if err != nil {
			return YAMLNode{}, err
		}
		children[i], items[i], n.Content[i] = child, child.Value, nil
	}
	return YAMLNode{Value: value.NewList(items...), Line: n.Line, Children: children}, nil
}

func (b *builder) mapping(n *yaml.Node) (YAMLNode, error) {
	entries := make([]YAMLNode, 0, len(n.Content)/2)
	var merged []YAMLNode
	for i := 0; i < len(n.Content); i += 2 {
		if key := n.Content[i]; key.Kind == yaml.ScalarNode && key.Style == 0 && key.Value == "<<" {
			more, err := b.merge(n.Content[i+1])
			if err != nil {
				return YAMLNode{}, err
			}
			b.Meter.Spend(len(more) * nodeCost)
			merged = append(merged, more...)
			continue
		}
		entry, err := b.entry(n.Content[i], n.Content[i+1])
		if err != nil {
			return YAMLNode{}, err
		}
		entries, n.Content[i], n.Content[i+1] = append(entries, entry), nil, nil
	}
	own, err := b.dict(n.Line, entries)
	if err != nil || merged == nil {
		return own, err
	}
	merged = slices.DeleteFunc(merged, func(entry YAMLNode) bool { return own.Value.(*value.Dict).Has(entry.Key) })
	return b.dict(n.Line, append(merged, entries...))
}

func (b *builder) entry(keyNode, valueNode *yaml.Node) (YAMLNode, error) {
	if keyNode.Style == 0 && keyNode.Value == "=" {
		keyNode.Style = yaml.SingleQuotedStyle // only as a value does = have a meaning
	}
	key, err := b.build(keyNode)
	if err != nil {
		return YAMLNode{}, err
	}
	if _, secret := key.Value.(value.Secret); secret {
		return b.fail(keyNode.Line, "a key cannot be a secret")
	}
	if !value.Hashable(key.Value) {
		return b.fail(keyNode.Line, "a list or a mapping cannot be a key; is there a {{ }} that was not rendered?")
	}
	entry, err := b.build(valueNode)
	entry.Key, entry.Line = key.Value, keyNode.Line
	return entry, err
}

// merge returns the entries that the value of a << key brings in.
func (b *builder) merge(n *yaml.Node) ([]YAMLNode, error) {
	source, err := b.build(n)
	if err != nil {
		return nil, err
	}
	sources := []YAMLNode{source}
	if source.IsList() {
		sources = source.Children
	}
	var entries []YAMLNode
	for _, source := range slices.Backward(sources) {
		if !source.IsMapping() {
			return nil, diag.At(b.Locate(n.Line), "<< needs a mapping or a list of mappings")
		}
		entries = append(entries, source.Children...)
	}
	return entries, nil
}

func (b *builder) dict(line int, entries []YAMLNode) (YAMLNode, error) {
	dict := &value.Dict{Ordered: b.Ordered}
	for i, entry := range entries {
		dict.Set(entry.Key, entry.Value)
		if dict.Len() > i {
			continue
		}
		first := entries[slices.IndexFunc(entries, func(other YAMLNode) bool { return value.Equal(other.Key, entry.Key) })]
		name := " " + value.Repr(entry.Key)
		if b.Sensitive {
			name = ""
		}
		return YAMLNode{}, diag.At(b.Locate(entry.Line), "conflicting ID%s: the same key is at %s", name, b.Locate(first.Line)).Of(diag.ConflictingID, "")
	}
	return YAMLNode{Value: dict, Line: line, Children: entries}, nil
}
