package pkgrepo

import (
	"path"
	"reflect"
	"slices"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
)

const (
	aptSources = "/etc/apt/sources.list"
	aptFolder  = aptSources + ".d"
)

// sourceList is apt's files in both formats, as entries that can be edited alike.
type sourceList struct {
	documents []document
	places    []*place
}

// place is a line or a stanza.
type place struct {
	text    *edit.Text
	lines   []*edit.Line // none if it is new
	stanza  stanza       // nil for a line
	read    []entry
	entries []*listed
}

// listed is an entry in its place. An edit replaces its slices, which other entries may share.
type listed struct {
	entry
	place   *place
	removed bool
}

func (p *place) add(e entry) { p.entries = append(p.entries, &listed{entry: e, place: p}) }

func hasStanzas(file string) bool { return path.Ext(file) == ".sources" }

// readSources leaves out what the file named by cleared holds.
func readSources(view host.View, cleared string) (*sourceList, error) {
	main, err := read(view, aptSources)
	if err != nil {
		return nil, err
	}
	others, err := readAll(view, aptFolder, ".list", ".sources")
	s := &sourceList{documents: append([]document{main}, others...)}
	for i := range s.documents {
		d := &s.documents[i]
		if d.path == cleared {
			d.Text = edit.Parse("")
		}
		s.places = append(s.places, placesIn(*d)...)
	}
	for _, p := range s.places {
		for _, e := range p.read {
			p.add(e)
		}
	}
	return s, err
}

func placesIn(d document) (places []*place) {
	if !hasStanzas(d.path) {
		for _, l := range d.Lines {
			if e, ok := parseEntry(l.Text); ok {
				places = append(places, &place{text: d.Text, lines: []*edit.Line{l}, read: []entry{e}})
			}
		}
		return places
	}
	for _, lines := range paragraphs(d.Text) {
		var s stanza
		for _, l := range lines {
			if l.Text != "" {
				s = append(s, l.Text)
			}
		}
		places = append(places, &place{text: d.Text, lines: lines, stanza: s, read: s.entries()})
	}
	return places
}

func (s *sourceList) find(matches func(entry) bool) (found []*listed) {
	for _, p := range s.places {
		for _, l := range p.entries {
			if matches(l.entry) {
				found = append(found, l)
			}
		}
	}
	return found
}

// add puts an entry at the end of a file.
func (s *sourceList) add(file string, e entry) {
	at := slices.IndexFunc(s.documents, func(d document) bool { return d.path == file })
	if at < 0 {
		at, s.documents = len(s.documents), append(s.documents, document{path: file, Text: edit.Parse("")})
	}
	p := &place{text: s.documents[at].Text}
	if hasStanzas(file) {
		p.stanza = stanza{}
	}
	p.add(e)
	s.places = append(s.places, p)
}

// write carries the edits of the entries over to the documents.
func (s *sourceList) write() error {
	for _, p := range s.places {
		var entries []entry
		for _, l := range p.entries {
			if !l.removed {
				entries = append(entries, l.entry)
			}
		}
		write := p.writeLine
		if p.stanza != nil {
			write = p.writeStanza
		}
		if !reflect.DeepEqual(entries, p.read) {
			if err := write(entries); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *place) writeLine(entries []entry) error {
	switch {
	case len(entries) == 0:
		edit.Drop(p.lines)
	case !entries[0].readsBack():
		return arguments.Invalid("name", "a .sources file holds this repository's key, which a line cannot share; give signedby, or a file that ends with .sources")
	case len(p.lines) == 0:
		p.text.Append(entries[0].String())
	default:
		p.lines[0].Text = entries[0].String()
	}
	return nil
}

func (p *place) writeStanza(entries []entry) error {
	lines, err := p.stanza.rewrite(entries)
	if len(p.lines) == 0 {
		if last := len(p.text.Lines) - 1; last >= 0 && p.text.Lines[last].Text != "" {
			p.text.Append("")
		}
		p.text.Append(lines...)
		return err
	}
	if len(lines) == 0 {
		edit.Drop(p.lines)
	} else if !slices.Equal(lines, p.stanza) {
		p.text.Insert(slices.Index(p.text.Lines, p.lines[0]), lines...)
		edit.Drop(p.lines[:len(p.stanza)])
	}
	return err
}
