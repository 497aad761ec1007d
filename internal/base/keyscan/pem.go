package keyscan

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"iter"
	"regexp"
	"slices"
	"strings"
)

const (
	fleetCA = "kmaster CA"
	// A run of Base64 of this length is a line of a key, and no word.
	minLine = 40
	// Documentation shows less than this of a key before its dots.
	maxExcerpt = 160
	// A longer line that starts as a header does is a whole key without its line ends.
	maxHeader = 76
)

var (
	label            = regexp.MustCompile(`^([A-Za-z0-9 ]{1,60})-{4,5}`)
	keyLabel         = regexp.MustCompile(`PRIVATE KEY|SECRET KEY|Static key`)
	header           = regexp.MustCompile(`^[A-Z][A-Za-z-]+: `)
	oneWord          = regexp.MustCompile(`^[\w+/=-]+$`)
	placeholderWords = regexp.MustCompile(`(?i)your|here|example|placeholder|redacted|snip|paste|insert|changeme|base64|xxx`)
	unescaper        = strings.NewReplacer(`\\n`, "\n", `\n`, "\n", `\r`, "", `\/`, "/", `\u002b`, "+")
)

// block is what follows a PEM header, also one that is indented, quoted or on one line.
type block struct {
	at     int
	label  string
	body   []byte // up to the next dashes
	closed bool
}

func blocks(data []byte) iter.Seq[block] {
	return func(yield func(block) bool) {
		for at, rest := range after(data, "BEGIN ") {
			match := label.FindSubmatch(rest[:min(len(rest), 70)])
			if match == nil {
				continue
			}
			body, next, _ := bytes.Cut(rest[len(match[0]):], []byte("----"))
			closed := bytes.HasPrefix(bytes.TrimLeft(next[:min(len(next), 8)], "- "), []byte("END"))
			if !yield(block{at, string(match[1]), body, closed}) {
				return
			}
		}
	}
}

// lines returns the body without headers, and without what a string or a comment puts around each line.
func (b block) lines() (lines []string) {
	for line := range strings.Lines(unescaper.Replace(string(b.body[:min(len(b.body), 64<<10)]))) {
		if line = strings.Trim(line, " \t\r\n\"',#\\"); line != "" && (len(line) > maxHeader || !header.MatchString(line)) {
			lines = append(lines, line)
		}
	}
	return lines
}

// isKey tells a key from a template, from an example, and from code that looks for the header.
func (b block) isKey() bool {
	lines := b.lines()
	if len(lines) == 0 {
		return false
	}
	text := strings.Join(lines, "\n")
	encoded, opens := 0, false
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r > 127 || !isBase64(byte(r)) }) {
		if len(run) >= minLine && !isPlaceholder([]byte(run)) && strings.ToLower(run) != run {
			encoded, opens = encoded+len(run), opens || strings.HasPrefix(text, run)
		}
	}
	switch {
	case encoded > 0 && (b.closed || opens):
		return encoded > maxExcerpt || b.closed && !strings.Contains(text, "...") && !strings.Contains(text, "…")
	case !b.closed || slices.ContainsFunc(lines, func(line string) bool { return !oneWord.MatchString(line) }):
		return false
	}
	return !isPlaceholder([]byte(text))
}

// isPlaceholder reports whether text was written for a reader. Random text of some length can hold any word.
func isPlaceholder(text []byte) bool {
	if len(text) < minLine {
		return !bytes.ContainsAny(text, "0123456789") || placeholderWords.Match(text)
	}
	var seen [256]bool
	distinct := 0
	for _, c := range text {
		if !seen[c] {
			seen[c] = true
			distinct++
		}
	}
	return distinct < 8
}

func findPEM(data []byte) int {
	for b := range blocks(data) {
		if keyLabel.MatchString(b.label) && b.isKey() {
			return b.at
		}
	}
	return -1
}

// holdsFleetCertificate reports whether data has a certificate by which masters know a user or a node.
func holdsFleetCertificate(data []byte) bool {
	for b := range blocks(data) {
		der, _ := base64.StdEncoding.DecodeString(strings.Join(b.lines(), ""))
		if cert, err := x509.ParseCertificate(der); err == nil && cert.Issuer.CommonName == fleetCA && !cert.IsCA {
			return true
		}
	}
	return false
}

func isBase64(c byte) bool {
	return 'A' <= c && c <= 'Z' || 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '+' || c == '/'
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }
