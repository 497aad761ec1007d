package hosts

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"kmaster/minion/kit/edit"
)

// entry is a line of the hosts file, in the parts that keep its spacing.
type entry struct {
	line       *edit.Line
	address    netip.Addr
	names      []string
	head, tail string // what precedes and follows the names
}

var entryForm = regexp.MustCompile(`^(\s*([^\s#]+)\s+)([^\s#][^#]*?)(\s*(?:#.*)?)$`)

func entries(text *edit.Text) []*entry {
	var all []*entry
	for _, line := range text.Lines {
		if parts := entryForm.FindStringSubmatch(line.Text); parts != nil {
			if address, err := netip.ParseAddr(parts[2]); err == nil {
				all = append(all, &entry{line, address, strings.Fields(parts[3]), parts[1], parts[4]})
			}
		}
	}
	return all
}

func newEntry(text *edit.Text, address netip.Addr) *entry {
	text.Append("")
	return &entry{line: text.Lines[len(text.Lines)-1], address: address, head: address.String() + "\t\t"}
}

func (e *entry) has(name string) bool {
	return slices.ContainsFunc(e.names, func(other string) bool { return strings.EqualFold(other, name) })
}

func (e *entry) remove(name string) {
	if e.has(name) {
		e.setNames(slices.DeleteFunc(e.names, func(other string) bool { return strings.EqualFold(other, name) }))
	}
}

func (e *entry) setNames(names []string) {
	e.names, e.line.Text = names, e.head+strings.Join(names, " ")+e.tail
	if len(names) == 0 {
		e.line.Drop()
	}
}

func (e *entry) setComment(comment string) {
	if gap, old, _ := strings.Cut(e.tail, "#"); strings.TrimSpace(old) != comment {
		e.tail = cmp.Or(gap, "\t\t") + "# " + comment
		e.setNames(e.names)
	}
}
