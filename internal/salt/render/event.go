package render

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// A node chooses the texts of its events, and a template prints them into YAML. So templates get them escaped, and
// the compiler unescapes each value once the structure is fixed. To be sure that escaping has changed no decision of
// a template, each file is also rendered with the real texts. That is never parsed, and only has to read the same.

// EventKey is where the pillar holds the event.
const EventKey = "event"

var numberedEscape = regexp.MustCompile(`\\u28[0-9a-fA-F]{2}`)

// eventRender is what a renderer that has an event keeps.
type eventRender struct {
	real       *Renderer         // sees the texts as they are
	serialized map[string]string // what each serializer gave for escaped texts, unescaped, by serializationKey
	// How a template would print the event and its data, and each list or mapping in the data, in lower case.
	wholes, parts []string
	lists         eventLists
}

func (r *Renderer) setEvent(node Node, files tree.Files) {
	escaped := mapTexts(node.Event, escapeText).(*value.Dict)
	if id, ok := node.Event.Get("node").(string); ok && id != "" && value.Str(codec.YAMLScalar(id)) != id {
		escaped.Set("node", string(firstEscape+rune(id[0]))+escapeText(id[1:])) // YAML would read 010 as another node's ID
	}
	if at, given := node.Event.Lookup("time"); given { // which is the master's
		escaped.Set("time", at)
	}
	r.node.Pillar.Set(EventKey, escaped)
	data, _ := escaped.Get("data").(*value.Dict)
	parts := printedParts(data.Values())
	lists := newEventLists(data)
	if len(parts) == 0 && len(lists.all) == 0 && value.Equal(escaped, node.Event) {
		return
	}
	r.event = &eventRender{real: New(files, Node{Grains: node.Grains, Pillar: node.Pillar}, r.cache), serialized: map[string]string{}, lists: lists}
	r.event.wholes, r.event.parts = []string{printed(escaped), printed(data)}, parts
	r.event.real.node.Pillar.Set(EventKey, value.DeepCopy(node.Event))
	r.event.real.opts, r.event.real.env.Opts = r.opts, r.opts
	r.event.real.globals.Set("opts", r.opts)
	r.filter, r.event.real.filter = r.event.filterEscaped, r.event.filterReal
}

func printed(v value.Value) string { return strings.ToLower(value.Repr(v)) }

// printedParts leaves out what holds no text, which a template may well have written itself.
func printedParts(items []value.Value) (parts []string) {
	for _, item := range items {
		inner, isCollection := value.AsSequence(item)
		if dict, ok := item.(*value.Dict); ok {
			inner, isCollection = dict.Values(), true
		}
		if text := printed(item); isCollection && strings.Contains(text, "'") {
			parts = append(append(parts, text), printedParts(inner)...)
		}
	}
	return parts
}

// lineOfPrintedPart finds where a node has sent a list or a mapping in place of the text that a template prints. It returns 0 for nowhere.
func (e *eventRender) lineOfPrintedPart(text string) int {
	text = strings.ToLower(text)
	for _, whole := range e.wholes { // which are mappings whatever a node sends
		text = strings.ReplaceAll(text, whole, "")
	}
	for _, part := range e.parts {
		e.real.cache.Meter().Check()
		if before, _, found := strings.Cut(text, part); found {
			return 1 + strings.Count(before, "\n")
		}
	}
	return 0
}

func isSerializer(filter string) bool {
	switch filter {
	case "json", "tojson", "yaml", "yaml_encode", "yaml_dquote", "yaml_squote":
		return true
	}
	return false
}

func serializationKey(filter string, v value.Value) string { return filter + " " + value.Repr(v) }

// filterEscaped lets a filter of texts, such as quote, work on the real characters.
func (e *eventRender) filterEscaped(name string, v value.Value, apply func(value.Value) value.Value) (value.Value, error) {
	result := apply(v)
	if text, ok := value.AsString(result); ok && isSerializer(name) {
		text = numberedEscape.ReplaceAllStringFunc(text, asJSONCharacter)
		e.serialized[serializationKey(name, mapTexts(v, UnescapeText))] = UnescapeText(text)
		e.lists.noteSerialized(v, text)
		return text, nil
	}
	if text, ok := v.(string); ok && HasEventText(text) {
		if wanted := apply(UnescapeText(text)); isPlainData(wanted) && !value.Equal(mapTexts(result, UnescapeText), wanted) {
			return mapTexts(wanted, escapeText), nil
		}
	}
	return result, nil
}

func isPlainData(v value.Value) bool {
	_, isForeign := v.(value.Foreign)
	return !isForeign
}

// asJSONCharacter rewrites an escape that a serializer has written by number, so that unescaping leaves valid JSON.
func asJSONCharacter(numbered string) string {
	b, _ := strconv.ParseUint(numbered[4:], 16, 8)
	if b < ' ' || b == '"' || b == '\\' {
		return fmt.Sprintf(`\u%04x`, b)
	}
	return string(firstEscape + rune(b))
}

// filterReal keeps the two renders from differing only in how a serializer quotes.
func (e *eventRender) filterReal(name string, v value.Value, apply func(value.Value) value.Value) (value.Value, error) {
	if isSerializer(name) {
		if text, known := e.serialized[serializationKey(name, v)]; known {
			return text, nil
		}
	}
	return apply(v), nil
}

// check renders a file with the real texts, and compares that with the outcome for the escaped ones.
func (e *eventRender) check(ctx context.Context, name string, file tree.File, vars *value.Dict, escaped *Source, escapedErr error) error {
	source, err := e.real.SLS(ctx, name, file, vars)
	if ctx.Err() != nil || err != nil && escapedErr != nil {
		return escapedErr
	}
	var pos diag.Pos
	switch {
	case err != nil:
		pos = diag.From(err)[0].Pos
	case escapedErr != nil:
		pos = diag.From(escapedErr)[0].Pos
	default:
		if line := e.lineOfPrintedPart(escaped.Text); line > 0 {
			return diag.At(escaped.Pos(line), "%w", refuseEvent("the event has a list or a mapping where this prints a value; if that is meant, print it with | json"))
		}
		line := firstDifferingLine(escaped.Text, source.Text)
		if line == 0 {
			return nil
		}
		pos = escaped.Pos(line)
	}
	return diag.At(pos, "%w", refuseEvent("this depends on punctuation in the event's texts, which a node could use to change the workflow; "+
		"compare and split only words, and print a list or a mapping with | json"))
}

// firstDifferingLine returns a line of the escaped text, or 0 if it unescapes to the real one.
func firstDifferingLine(escaped, wanted string) int {
	number := 0
	for line := range strings.Lines(escaped) {
		number++
		rest, agrees := strings.CutPrefix(wanted, UnescapeText(line))
		if !agrees {
			return number
		}
		wanted = rest
	}
	if wanted != "" {
		return max(number, 1)
	}
	return 0
}

func refuseEvent(reason string) error { return diag.Errorf(diag.EventText, "", "%s", reason) }

// UnescapeValue returns an argument with the characters that the event had. It is the last thing to do with one.
// It refuses a text that would be more than a text further on.
func UnescapeValue(v value.Value) (_ value.Value, err error) {
	v = mapTexts(v, func(escaped string) string {
		text := UnescapeText(escaped)
		if text != escaped && (strings.HasPrefix(text, "__slot__:") || secret.Holds(text)) {
			err = refuseEvent("a text of the event would be read as a slot or as an encrypted value")
		}
		return text
	})
	return v, err
}

// UnescapeName is UnescapeText for a target, or the name of an SLS or a function, which an event can only spell out.
func UnescapeName(escaped string) (string, error) {
	for _, r := range escaped {
		if b := r - firstEscape; isEscape(r) && b != '-' && (b > 'z' || !isWordRune(b)) {
			return "", refuseEvent(fmt.Sprintf("the event would put %q into a target or a name, where it may give only plain words", b))
		}
	}
	return UnescapeText(escaped), nil
}
