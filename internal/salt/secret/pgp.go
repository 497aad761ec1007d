package secret

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"regexp"
	"strings"
)

// This file turns the PGP messages of a pillar file into ciphertexts of one word as the file is read. From then on they
// are stamped, followed and opened like any other.

const (
	// PGPBegin starts an armoured message.
	PGPBegin = "-----BEGIN PGP MESSAGE-----"
	// PGPEnd ends an armoured message.
	PGPEnd = "-----END PGP MESSAGE-----"
	// MaxPGPSize bounds a PGP message, and the value in it.
	MaxPGPSize = 1 << 20

	pgpPrefix = family + "0_" // no file has this format
)

// pgpForm says how Salt would put a plaintext into the pillar.
type pgpForm byte

const (
	afterParsing  pgpForm = iota + 1 // yaml|gpg: the whole value loses its final line breaks
	beforeParsing                    // gpg|yaml: the text around it stays
	asBinary                         // gpg|yaml under !!binary: it is Base64
)

var (
	decryptsFirst = regexp.MustCompile(`^\x{feff}?#![^\n]*\bgpg\b[^\n]*\b(yaml|json)\b`)
	binaryTag     = regexp.MustCompile(`!!binary(\s+[|>][-+]?\s*)$`)
	// lineBreaks are those of a file, and of a quoted text in YAML, JSON or Jinja, which may also be wrapped.
	lineBreaks = strings.NewReplacer(`\r\n`, "\n", `\n`, "\n", "\\\r\n", "", "\\\n", "", `\ `, " ", `\/`, "/")
)

// Unarmor returns a pillar file's text with a ciphertext in place of each intact PGP message. The other lines keep their numbers.
func Unarmor(text string) string {
	if !strings.Contains(text, PGPBegin) {
		return text
	}
	form := afterParsing
	if decryptsFirst.MatchString(text) {
		form = beforeParsing
	}
	var out linePadder
	for {
		through, rest, found := strings.Cut(text, PGPEnd)
		begin := strings.LastIndex(through, PGPBegin)
		if !found {
			return out.finish(text)
		}
		var message []byte
		if begin >= 0 {
			message = dearmor(through[begin+len(PGPBegin):])
		}
		if text = rest; message == nil {
			out.write(through + PGPEnd)
			continue
		}
		before, own := through[:begin], form
		if at := binaryTag.FindStringSubmatchIndex(before); at != nil && form == beforeParsing {
			before, own = before[:at[0]]+before[at[2]:], asBinary
		}
		out.write(before)
		message = append([]byte{byte(own)}, message...)
		out.replace(pgpPrefix+encoding.EncodeToString(binary.BigEndian.AppendUint32(message, crc32.ChecksumIEEE(message))), strings.Count(through[begin:], "\n"))
	}
}

// dearmor returns nil for a damaged message. The checksum is not needed, as a message has its own.
func dearmor(inside string) []byte {
	var body strings.Builder
	for line := range strings.Lines(lineBreaks.Replace(inside)) {
		if line = strings.TrimSpace(line); !strings.Contains(line, ":") && (len(line) != len("=abcd") || line[0] != '=') {
			body.WriteString(line)
		}
	}
	message, err := base64.StdEncoding.DecodeString(body.String())
	const shortest = 32
	if err != nil || len(message) < shortest {
		return nil
	}
	return message
}

// linePadder makes up for the lines of a message with empty ones, where they cannot become part of a value: after the block
// scalar that the message starts, or else before the next key at the top.
type linePadder struct {
	text   strings.Builder
	line   int // where the last line starts
	owed   int
	indent int // of the block; lines are owed until one is indented less
}

func (p *linePadder) replace(word string, lines int) {
	written := p.text.String()
	head, above := written[p.line:], strings.TrimSpace(written[:p.line])
	if p.indent = 1; strings.TrimLeft(head, " ") == "" && (strings.HasSuffix(above, " |") || strings.HasSuffix(above, " |-")) {
		p.indent = len(head)
	}
	p.owed += lines
	p.text.WriteString(word)
}

func (p *linePadder) write(text string) {
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " ")
		if p.line == p.text.Len() && strings.TrimSpace(content) != "" && content[0] != '{' && len(line)-len(content) < p.indent {
			p.text.WriteString(strings.Repeat("\n", p.owed))
			p.line, p.owed = p.text.Len(), 0
		}
		if p.text.WriteString(line); strings.HasSuffix(line, "\n") {
			p.line = p.text.Len()
		}
	}
}

func (p *linePadder) finish(text string) string {
	p.write(text)
	return p.text.String()
}

// HoldsPGP reports whether a text has a ciphertext that Unarmor has made.
func HoldsPGP(text string) bool { return strings.Contains(text, pgpPrefix) }

var errDamagedPGP = errors.New("the PGP message is damaged, or a template has changed it")

func parsePGP(body string) (Ciphertext, error) {
	data, err := encoding.DecodeString(body)
	end := len(data) - crc32.Size
	switch {
	case err != nil || end < 2 || encoding.EncodedLen(len(data)) != len(body) || binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]),
		pgpForm(data[0]) < afterParsing || pgpForm(data[0]) > asBinary:
		return Ciphertext{}, errDamagedPGP
	case len(data) > MaxPGPSize:
		return Ciphertext{}, errors.New("the PGP message is past the size limit of 1 MiB")
	}
	return Ciphertext{file: data[1:end], pgp: pgpForm(data[0])}, nil
}

// PGP returns the message, if the ciphertext is one of OpenPGP.
func (c Ciphertext) PGP() (message []byte, isPGP bool) { return c.file, c.pgp != 0 }

// FromPGP returns what takes the place of a message with that plaintext.
func (c Ciphertext) FromPGP(plain string) (string, error) {
	switch c.pgp {
	case afterParsing:
		return plain, nil
	case asBinary:
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(plain), ""))
		if err != nil {
			return "", errors.New("the PGP message is under !!binary, and does not hold Base64")
		}
		return string(data), nil
	}
	return strings.TrimRight(plain, "\n"), nil
}

// Open is Replace for a whole value of the pillar. A block scalar adds a line break, which is no part of a value that
// stands alone, unless Salt would keep it.
func Open(text string, open func(Ciphertext) (string, error)) (string, *Fault) {
	first := Find("", text)[0].Text
	ciphertext, _ := Parse(first) // Replace reports the fault
	if alone := strings.TrimSpace(text); ciphertext.pgp != beforeParsing && Elide(alone) == Elide(first) {
		text = alone
	}
	plain, fault := Replace(text, open)
	if ciphertext.pgp == afterParsing {
		plain = strings.TrimRight(plain, "\n")
	}
	return plain, fault
}
