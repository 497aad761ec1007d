package pkg

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"kmaster/minion/host"
	"kmaster/minion/kit/decompress"
)

const (
	dpkgStatus  = "/var/lib/dpkg/status"
	dpkgJournal = "/var/lib/dpkg/updates"
	maxControl  = 1 << 20
)

// stanza is the fields that we use of a package's entry.
type stanza struct{ name, status, version, architecture, provides string }

func stanzas(text string) iter.Seq[stanza] {
	return func(yield func(stanza) bool) {
		for paragraph := range strings.SplitSeq(text, "\n\n") {
			var s stanza
			for line := range strings.Lines(paragraph) {
				key, rest, _ := strings.Cut(line, ":")
				rest = strings.TrimSpace(rest)
				switch key {
				case "Package":
					s.name = rest
				case "Status":
					s.status = rest
				case "Version":
					s.version = rest
				case "Architecture":
					s.architecture = rest
				case "Provides":
					s.provides = rest
				}
			}
			if s.name != "" && !yield(s) {
				return
			}
		}
	}
}

// installed reads dpkg's database, which is quicker than starting dpkg-query. The journal holds the later
// entries of a dpkg that is running or was interrupted.
func (apt) installed(_ context.Context, view host.View) (inventory, error) {
	journal, err := view.ReadDir(dpkgJournal)
	if err != nil && !host.IsMissing(err) {
		return inventory{}, err
	}
	text, err := view.ReadFile(dpkgStatus)
	if err != nil {
		return inventory{}, errors.New("cannot read dpkg's database: " + err.Error()) // not to be taken for absence
	}
	for _, name := range journal {
		if _, err := strconv.Atoi(name); err != nil {
			continue
		}
		entry, err := view.ReadFile(path.Join(dpkgJournal, name))
		if err != nil && !host.IsMissing(err) {
			return inventory{}, err
		}
		text += "\n\n" + entry
	}
	return parseStatus(text), nil
}

func parseStatus(text string) inventory {
	inv := inventory{packages: map[string]record{}}
	all := slices.Collect(stanzas(text))
	if at := slices.IndexFunc(all, func(s stanza) bool { return s.name == "dpkg" }); at >= 0 {
		inv.native = all[at].architecture
	}
	for _, s := range all {
		r := record{held: strings.HasPrefix(s.status, "hold ")}
		switch s.status[strings.LastIndexByte(s.status, ' ')+1:] {
		case "installed", "triggers-pending", "triggers-awaited":
			r.version = s.version
		case "config-files":
			r.residue, r.residueOf = true, s.version
		case "not-installed":
		default:
			r.broken = cmp.Or(s.version, "unknown")
		}
		for provided := range strings.FieldsFuncSeq(s.provides, func(r rune) bool { return r == ',' }) {
			name, _, _ := strings.Cut(strings.TrimSpace(provided), " ")
			r.provides = append(r.provides, name)
		}
		inv.packages[inv.key(s.name+":"+cmp.Or(s.architecture, "all"))] = r
	}
	return inv
}

// inspect reads the control file of a .deb: an ar archive whose second member is a tar archive.
func (apt) inspect(content host.Content) (name, version string, err error) {
	file, err := content.Open()
	if err != nil {
		return "", "", err
	}
	defer file.Close()
	const magic, headerSize, formatSize = "!<arch>\ndebian-binary", 60, 4
	head := make([]byte, len("!<arch>\n")+headerSize+formatSize+headerSize)
	if _, err := io.ReadFull(file, head); err != nil || !strings.HasPrefix(string(head), magic) {
		return "", "", errors.New("it does not begin like a .deb file")
	}
	size, err := strconv.ParseInt(strings.TrimSpace(string(head[len(head)-12:len(head)-2])), 10, 64)
	if err != nil {
		return "", "", err
	}
	member, err := decompress.Reader(io.LimitReader(file, size))
	if err != nil {
		return "", "", err
	}
	defer member.Close()
	for archive := tar.NewReader(member); ; {
		header, err := archive.Next()
		if err != nil {
			return "", "", fmt.Errorf("it has no control file: %w", err)
		}
		if path.Clean(header.Name) == "control" {
			control, err := io.ReadAll(io.LimitReader(archive, maxControl))
			for s := range stanzas(string(control)) {
				return s.name + ":" + s.architecture, s.version, err
			}
		}
	}
}

// compare orders versions as Debian policy does: by epoch, upstream version and revision.
func (apt) compare(a, b string) int {
	first, second := splitVersion(a), splitVersion(b)
	return slices.CompareFunc(first[:], second[:], comparePart)
}

func splitVersion(version string) [3]string {
	rest := withoutEpoch(version)
	epoch := strings.TrimSuffix(version[:len(version)-len(rest)], ":")
	if dash := strings.LastIndexByte(rest, '-'); dash >= 0 {
		return [3]string{epoch, rest[:dash], rest[dash+1:]}
	}
	return [3]string{epoch, rest, ""}
}

// comparePart compares runs of other characters by weight and runs of digits as numbers, in turn.
func comparePart(a, b string) int {
	for a != "" || b != "" {
		for weight(a) != 0 || weight(b) != 0 {
			if order := cmp.Compare(weight(a), weight(b)); order != 0 {
				return order
			}
			a, b = a[1:], b[1:]
		}
		var x, y string
		x, a = cutNumber(a)
		y, b = cutNumber(b)
		if order := cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y)); order != 0 {
			return order
		}
	}
	return 0
}

// weight ranks a text's first character: a tilde, then the end or a digit, then letters, then the rest.
func weight(text string) int {
	switch {
	case text == "" || unicode.IsDigit(rune(text[0])):
		return 0
	case text[0] == '~':
		return -1
	case unicode.IsLetter(rune(text[0])):
		return int(text[0])
	}
	return int(text[0]) + 256
}

func cutNumber(text string) (digits, rest string) {
	rest = strings.TrimLeft(text, "0123456789")
	return strings.TrimLeft(text[:len(text)-len(rest)], "0"), rest
}
