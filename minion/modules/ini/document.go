package ini

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/kit/edit"
)

// topLevel is the name of the lines above the first section.
const topLevel = ""

type option struct {
	lines      []*edit.Line // more than one if the value continues on lines that are indented further
	key, value string
	prefix     string // all that precedes the value; empty for a key with no separator
}

// section is all the parts of a file that have one heading.
type section struct {
	lines     []*edit.Line
	options   map[string][]*option
	commented map[string]*edit.Line // where an option is commented out, which is where it belongs
	last      *edit.Line            // the last line that is not blank
	indent    string                // of the last option
}

type document struct {
	text       *edit.Text
	separator  string // empty for white space
	optionForm *regexp.Regexp
	tight      bool
	sections   map[string]*section
}

var headingForm = regexp.MustCompile(`^\s*\[(.+?)\]\s*(?:[#;].*)?$`)

func parse(text *edit.Text, separator string) *document {
	d := &document{text: text, separator: strings.TrimSpace(separator), sections: map[string]*section{}}
	d.optionForm = regexp.MustCompile(`^(\s*(\S.*?)\s*` + cmp.Or(regexp.QuoteMeta(d.separator), `\s`) + `\s*)(.*)$`)
	current := d.open(topLevel)
	var previous *option
	for _, line := range text.Lines {
		bare := strings.TrimSpace(line.Text)
		switch heading := headingForm.FindStringSubmatch(line.Text); {
		case bare == "":
		case heading != nil:
			current, previous = d.open(strings.TrimSpace(heading[1])), nil
		case bare[0] == '#' || bare[0] == ';':
			if o := d.option(bare[1:]); o.prefix != "" && current.commented[o.key] == nil && indentOf(line.Text) == current.indent {
				current.commented[o.key] = line
			}
		case previous != nil && len(indentOf(line.Text)) > len(current.indent):
			previous.lines, previous.value = append(previous.lines, line), previous.value+"\n"+bare
		default:
			previous, current.indent = d.option(line.Text), indentOf(line.Text)
			previous.lines = []*edit.Line{line}
			current.options[previous.key] = append(current.options[previous.key], previous)
		}
		current.lines = append(current.lines, line)
		if bare != "" {
			current.last = line
		}
	}
	return d
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func (d *document) option(line string) *option {
	if parts := d.optionForm.FindStringSubmatch(line); parts != nil {
		return &option{key: parts[2], value: strings.TrimSpace(parts[3]), prefix: parts[1]}
	}
	return &option{key: strings.TrimSpace(line)}
}

func (d *document) open(name string) *section {
	if d.sections[name] == nil {
		d.sections[name] = &section{options: map[string][]*option{}, commented: map[string]*edit.Line{}}
	}
	return d.sections[name]
}

func (d *document) addSection(name string) error {
	if d.sections[name] != nil {
		return nil
	}
	heading := "[" + name + "]"
	if parts := headingForm.FindStringSubmatch(heading); parts == nil || parts[1] != name || edit.OneLine("sections", name) != nil {
		return arguments.Invalid("sections", "%q cannot be the name of a section", name)
	}
	if lines := d.text.Lines; len(lines) > 0 && strings.TrimSpace(lines[len(lines)-1].Text) != "" {
		d.text.Append("")
	}
	d.text.Append(heading)
	d.open(name).last = d.text.Lines[len(d.text.Lines)-1]
	return nil
}

func (d *document) removeSection(name string) error {
	if s := d.sections[name]; s != nil {
		edit.Drop(s.lines)
	}
	return nil
}

func (d *document) remove(name string, unwanted func(key string) bool) {
	if s := d.sections[name]; s != nil {
		for key, options := range s.options {
			for _, o := range options {
				if unwanted(key) {
					edit.Drop(o.lines)
				}
			}
		}
	}
}

// set gives an option of an existing section its value. Unless all its repetitions agree, only the first stays.
func (d *document) set(name, key, want string) error {
	joint := " " + d.separator + " "
	if d.separator == "" || d.tight {
		joint = cmp.Or(d.separator, " ")
	}
	fresh := key + joint + want
	if err := edit.OneLine("sections", fresh); err != nil {
		return err
	}
	if key == "" || strings.ContainsAny(key[:1], "#;") || d.option(fresh).key != key || headingForm.MatchString(fresh) {
		return arguments.Invalid("sections", "%q cannot be the name of an option", key)
	}
	s := d.sections[name]
	existing := s.options[key]
	if len(existing) == 0 {
		d.insert(s, key, fresh)
	} else if slices.ContainsFunc(existing, func(o *option) bool { return o.value != want }) {
		first := existing[0]
		first.lines[0].Text = cmp.Or(first.prefix, indentOf(first.lines[0].Text)+key+joint) + want
		edit.Drop(first.lines[1:])
		for _, repeated := range existing[1:] {
			edit.Drop(repeated.lines)
		}
	}
	return nil
}

// insert adds an option below its commented-out form, or else at the end of the section.
func (d *document) insert(s *section, key, text string) {
	after, indent := s.last, s.indent
	if comment := s.commented[key]; comment != nil && !d.precedesIndented(comment) {
		after, indent = comment, indentOf(comment.Text)
	}
	at := slices.Index(d.text.Lines, after) + 1
	d.text.Insert(at, indent+text)
	if after == s.last {
		s.last = d.text.Lines[at]
	}
}

// precedesIndented reports whether an option put below a comment would take the next lines as its continuation.
func (d *document) precedesIndented(comment *edit.Line) bool {
	for _, line := range d.text.Lines[slices.Index(d.text.Lines, comment):] {
		if bare := strings.TrimSpace(line.Text); bare != "" && bare[0] != '#' && bare[0] != ';' {
			return len(indentOf(line.Text)) > len(indentOf(comment.Text))
		}
	}
	return false
}
