package pillar

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

// These bound what a partial render keeps in order to explain a refusal.
const (
	maxChoices     = 10_000
	maxChoiceTexts = 1000
)

// choice is a place where a grain chooses among texts, or decides whether files are part of the pillar.
type choice struct {
	diag.Pos
	grain        string
	texts, files []string
	statement    bool // a whole statement could not be run
}

func textsIn(values []value.Value) (texts []string) {
	var walk value.Walk
	var add func(value.Value)
	add = func(v value.Value) {
		if text, ok := value.AsString(v); ok && text != "" && len(texts) < maxChoiceTexts {
			texts = append(texts, text)
		} else if items := value.Children(v); len(items) > 0 && len(texts) < maxChoiceTexts {
			walk.Enter(len(items))
			defer walk.Leave()
			for _, item := range items {
				add(item)
			}
		}
	}
	add(value.Tuple(values))
	return texts
}

// cause returns the choice that best explains why a secret, which came by the given route, is refused.
func (s *partialRender) cause(refused foundSecret, route []diag.Pos) choice {
	for _, d := range s.choices {
		if slices.ContainsFunc(d.texts, func(text string) bool { return strings.Contains(text, strings.TrimSpace(refused.text)) }) {
			return d
		}
	}
	// The first step that the partial render did not take is the cause, and its choice is at or above its line.
	for _, exact := range []bool{true, false} {
		for _, step := range route {
			for _, d := range slices.Backward(s.choices) {
				if d.File == step.File && (d.Line == step.Line && d.files != nil || !exact && d.Line <= step.Line && d.texts != nil) {
					return d
				}
			}
		}
	}
	if at := slices.IndexFunc(s.choices, func(d choice) bool { return d.statement }); at >= 0 {
		return s.choices[at]
	}
	return choice{grain: jinja.AnyKey}
}

func describeGrain(grain string) string {
	if grain == jinja.AnyKey {
		return "grains"
	}
	return fmt.Sprintf("grain %.80s", grain)
}

func (d choice) explain(id string) string {
	where := ""
	if d.File != "" {
		where = fmt.Sprintf(" (%s)", d.Pos)
	}
	return fmt.Sprintf("%s gets only through its %s%s, which a node writes itself; select it by role:, provider: or ID (`grains.id` in a template)",
		id, describeGrain(d.grain), where)
}

// routeTo returns the places that brought a secret into the pillar: the top file's entry, any includes, and its own line.
func (c *compiler) routeTo(s foundSecret) []diag.Pos {
	for _, name := range slices.Sorted(maps.Keys(c.parsed)) {
		if file := c.parsed[name]; holds(file.root, s) {
			return append(slices.Clone(file.route), file.source.Pos(lineOf(file.root, s)))
		}
	}
	return []diag.Pos{c.inFileTree[s.text]}
}

func holds(node codec.YAMLNode, s foundSecret) bool {
	return slices.ContainsFunc(secretsOf(nil, nil, node.Value), func(found foundSecret) bool { return found.text == s.text })
}

func lineOf(node codec.YAMLNode, s foundSecret) int {
	if at := slices.IndexFunc(node.Children, func(child codec.YAMLNode) bool { return holds(child, s) }); at >= 0 {
		return lineOf(node.Children[at], s)
	}
	return node.Line
}
