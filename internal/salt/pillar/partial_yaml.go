package pillar

import (
	"slices"
	"strings"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/render"
)

const secretTag = "!secret"

// lineKey is equal for lines that hold the same ciphertexts, or else the same text.
func lineKey(line string) string {
	if ciphertexts := ciphertextsIn(line); ciphertexts != nil && !strings.Contains(line, secretTag) && !isComment(line) {
		return strings.Join(ciphertexts, " ")
	}
	return strings.TrimSpace(line)
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// joinTexts keeps the lines that all texts have, and the shape of the YAML around them.
func joinTexts(texts []string, placeholder func() string) string {
	first := slices.MaxFunc(texts, func(a, b string) int { return len(a) - len(b) })
	counts := map[string]int{}
	for i, text := range texts {
		for line := range strings.Lines(text) {
			if key := lineKey(line); counts[key] == i {
				counts[key]++
			}
		}
	}
	if !strings.Contains(first, "\n") {
		if counts[lineKey(first)] == len(texts) {
			return first + placeholder()
		}
		return shapeOf(first, placeholder)
	}
	lines := strings.Split(first, "\n")
	for i, line := range lines {
		text, indent := strings.TrimSpace(line), line[:indentOf(line)]
		switch {
		case text == "" || counts[lineKey(line)] == len(texts):
		case !strings.HasSuffix(text, ":") || isComment(text):
			lines[i] = indent + " # " + placeholder()
		case strings.HasPrefix(text, "- "):
			lines[i] = indent + "- " + placeholder() + ":"
		default:
			lines[i] = indent + placeholder() + ":"
		}
	}
	return strings.Join(lines, "\n")
}

// shapeOf returns a placeholder for a part of a line. A list item stays a list item, and an entry stays an entry.
func shapeOf(text string, placeholder func() string) string {
	inner := strings.TrimSpace(text)
	shape := placeholder()
	switch {
	case strings.HasPrefix(inner, ","):
		shape = ", " + shape
	case strings.HasPrefix(inner, "- "):
		shape = text[:indentOf(text)] + "- " + shape
	case strings.Contains(inner, ": ") && !strings.HasPrefix(inner, "{"):
		shape = text[:indentOf(text)] + shape + ": []"
	}
	if strings.HasSuffix(inner, ",") {
		shape += ", "
	}
	return shape
}

// part is a piece of a file that parses.
type part struct {
	codec.YAMLNode
	outermost bool // its keys are the file's own
}

// parseParts parses the result of a partial render, which may be YAML only in parts.
func parseParts(source *render.Source) []part {
	if root, err := parse(source); err == nil {
		return []part{{root, true}}
	}
	var lines []string
	for line := range strings.Lines(source.Text) {
		if text := strings.TrimSpace(line); text == "" || jinja.Placeholder.FindString(text) != text {
			lines = append(lines, line)
		}
	}
	return parseBlocks(source.Meter(), lines, 0)
}

// maxBlockDepth bounds how often a line is parsed again.
const maxBlockDepth = 16

// partCost is the bytes that a part takes, apart from its value.
const partCost = 256

// parseBlocks parses each line with those that belong under it, or else apart from them.
func parseBlocks(meter *budget.Meter, lines []string, depth int) (parts []part) {
	for len(lines) > 0 {
		if strings.TrimSpace(lines[0]) == "" || isComment(lines[0]) {
			lines = lines[1:]
			continue
		}
		end := 1
		for end < len(lines) && belongsUnder(lines[0], lines[end]) {
			end++
		}
		if node, ok := parseLines(meter, lines[:end]); ok {
			parts = append(parts, part{node, depth == 0})
		} else {
			if node, ok = parseLines(meter, lines[:1]); !ok {
				node.Value = lines[0] // which still shows its ciphertexts
			}
			parts = append(parts, part{YAMLNode: node})
			if depth < maxBlockDepth {
				parts = append(parts, parseBlocks(meter, lines[1:end], depth+1)...)
			}
		}
		lines = lines[end:]
	}
	return parts
}

func belongsUnder(head, line string) bool {
	isItem := func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "- ") }
	return strings.TrimSpace(line) == "" || isComment(line) || indentOf(line) > indentOf(head) ||
		indentOf(line) == indentOf(head) && isItem(line) && !isItem(head)
}

func parseLines(meter *budget.Meter, lines []string) (codec.YAMLNode, bool) {
	meter.Spend(partCost)
	node, err := codec.ParseYAML("", []byte(strings.Join(lines, "")), codec.ParseOptions{Ordered: true, Secrets: true, Meter: meter})
	return node, err == nil
}
