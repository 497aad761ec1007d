package pkgrepo

import (
	"maps"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/kit/edit"
)

// optionFields names the field of a .sources file for each option of a line.
var optionFields = func() map[string]string {
	fields := map[string]string{}
	for option, field := range map[string]string{"arch": "Architectures", "lang": "Languages", "target": "Targets"} {
		fields[option], fields[option+"+"], fields[option+"-"] = field, field+"-Add", field+"-Remove"
	}
	for _, field := range slices.Concat(releaseFields, []string{"PDiffs", "By-Hash", "Snapshot"}) {
		fields[strings.ToLower(field)] = field
	}
	return fields
}()

// releaseFields must be alike wherever one suite of one repository is named, or apt refuses to work at all.
var releaseFields = []string{
	"Signed-By", "Trusted", "Allow-Insecure", "Allow-Weak", "Allow-Downgrade-To-Insecure", "InRelease-Path",
	"Check-Valid-Until", "Valid-Until-Min", "Valid-Until-Max", "Check-Date", "Date-Max-Future",
}

// stanza is a paragraph of a .sources file. It stands for an entry for each of its types, URIs and suites.
type stanza []string

func isComment(line string) bool { return strings.HasPrefix(line, "#") }

// field returns a field's value, and the lines that it takes. A missing one is after the last field.
func (s stanza) field(name string) (text string, from, to int) {
	from = slices.IndexFunc(s, func(line string) bool {
		key, _, _ := strings.Cut(line, ":")
		return strings.EqualFold(strings.TrimRight(key, " \t"), name)
	})
	if from < 0 {
		for to = len(s); to > 0 && isComment(s[to-1]) && slices.ContainsFunc(s, func(line string) bool { return !isComment(line) }); {
			to--
		}
		return "", to, to
	}
	_, text, _ = strings.Cut(s[from], ":")
	to = from + 1
	for at := to; at < len(s) && (isComment(s[at]) || strings.IndexAny(s[at], " \t") == 0); at++ {
		if !isComment(s[at]) {
			text, to = text+"\n"+s[at], at+1
		}
	}
	return text, from, to
}

func (s stanza) words(name string) []string {
	text, _, _ := s.field(name)
	return strings.Fields(text)
}

// with returns the stanza with a field's value replaced; with no words, without the field.
func (s stanza) with(name string, words []string) stanza {
	_, from, to := s.field(name)
	var lines []string
	switch text := strings.Join(words, " "); {
	case slices.Equal(s.words(name), words):
		return s
	case isInlineKey(text):
		lines = strings.Split(name+":"+text, "\n")
	case text != "":
		lines = []string{name + ": " + text}
	}
	return slices.Concat(s[:from], lines, s[to:])
}

func isInlineKey(text string) bool { return strings.Contains(text, "-----BEGIN") }

// option returns a field's value as a line would give it.
func (s stanza) option(field string) string {
	if text, _, _ := s.field(field); isInlineKey(text) {
		return text
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(strings.Join(s.words(field), " "), ",", " ")), ",")
}

func (s stanza) disabled() bool {
	return slices.Contains([]string{"no", "false", "0", "off", "without", "disable"}, strings.ToLower(s.option("Enabled")))
}

func (s stanza) entries() (all []entry) {
	common := entry{disabled: s.disabled(), components: s.words("Components")}
	for _, option := range slices.Sorted(maps.Keys(optionFields)) {
		common.setOption(option, s.option(optionFields[option]))
	}
	for _, common.kind = range s.words("Types") {
		for _, common.uri = range s.words("URIs") {
			for _, common.suite = range s.words("Suites") {
				all = append(all, common)
			}
		}
	}
	return all
}

// block is entries that can share a stanza: one for each combination of its types, URIs and suites.
type block struct {
	entry
	axes [3][]string
}

// blocks gathers entries into few blocks.
func blocks(entries []entry) (all []block) {
	for _, e := range entries {
		all = append(all, block{e, [3][]string{{e.kind}, {e.uri}, {e.suite}}})
	}
	for _, axis := range []int{2, 1, 0} {
		var merged []block
		for _, b := range all {
			at := slices.IndexFunc(merged, func(other block) bool {
				return b.disabled == other.disabled && b.sameOptions(other.entry) && slices.Equal(b.components, other.components) && b.comment == other.comment &&
					slices.Equal(b.axes[(axis+1)%3], other.axes[(axis+1)%3]) && slices.Equal(b.axes[(axis+2)%3], other.axes[(axis+2)%3])
			})
			if at < 0 {
				merged = append(merged, b)
			} else {
				merged[at].axes[axis] = append(merged[at].axes[axis], b.axes[axis]...)
			}
		}
		all = merged
	}
	return all
}

// rewrite returns the lines of the stanzas that say what the entries do. Each keeps the fields that need no change,
// and the first keeps the comments.
func (s stanza) rewrite(entries []entry) (lines []string, err error) {
	for i, b := range blocks(entries) {
		if i > 0 {
			s, lines = slices.DeleteFunc(slices.Clone(s), isComment), append(lines, "")
		}
		next := s.with("Types", b.axes[0]).with("URIs", b.axes[1]).with("Suites", b.axes[2]).with("Components", b.components)
		for _, option := range b.options {
			if key, _, _ := strings.Cut(option, "="); optionFields[key] == "" {
				return nil, arguments.Invalid("name", "a .sources file has no field for the option %s", key)
			}
		}
		for _, option := range slices.Sorted(maps.Keys(optionFields)) {
			switch field, text := optionFields[option], b.option(option); {
			case text == next.option(field):
			case isInlineKey(text):
				next = next.with(field, []string{text})
			default:
				next = next.with(field, strings.Fields(strings.ReplaceAll(text, ",", " ")))
			}
		}
		if b.disabled != next.disabled() {
			next = next.with("Enabled", []string{map[bool]string{true: "no", false: "yes"}[b.disabled]})
		}
		if b.comment != "" && !next.says(b.comment) {
			lines = append(lines, b.comment)
		}
		lines = append(lines, next...)
	}
	return lines, nil
}

func (s stanza) says(comment string) bool {
	return slices.ContainsFunc(s, func(line string) bool { return isComment(line) && sameComment(line, comment) })
}

// paragraphs splits a text at its empty lines, each of which stays with the paragraph before it.
func paragraphs(text *edit.Text) (all [][]*edit.Line) {
	start := 0
	for i, line := range text.Lines {
		if line.Text == "" || i == len(text.Lines)-1 {
			all, start = append(all, slices.Clone(text.Lines[start:i+1])), i+1
		}
	}
	return all
}
