package secret

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"regexp"
	"strings"
	"sync"

	"kmaster/internal/base/diag"
)

const (
	// ageHeader is how every body starts, which gives away a ciphertext that has lost its prefix.
	ageHeader = "mftwkllfnzrxe6lq"
	stampSize = 16
)

var (
	// candidate matches what is meant to be a ciphertext, however damaged, and its stamp.
	candidate = regexp.MustCompile(`(?i)((?:` + family + `\d+_|` + ageHeader + `)[a-z0-9]*)(?:_0([0-9a-f]{32}))?`)
	stampKey  = sync.OnceValue(rand.Text)

	errUnstamped = errors.New("it holds an encrypted value that is not as a pillar file of this node or --set has it; " +
		"one that comes from a grain, or that a template has cut or changed, is not decrypted")
)

// Holds reports whether text has a ciphertext in it, whole or damaged.
func Holds(text string) bool {
	for _, marker := range [...]string{family, ageHeader, "KMSECRET", "Kmsecret"} {
		if strings.Contains(text, marker) {
			return candidate.MatchString(text)
		}
	}
	return false
}

// Stamp marks each ciphertext in a text that an operator wrote, in a way that only this process can. Templates may
// then move it around, and nothing that a node reports can pass for it: not even a copy from another node's file.
func Stamp(text string) string {
	if !Holds(text) {
		return text
	}
	return candidate.ReplaceAllStringFunc(text, func(found string) string { return found + "_0" + stampOf(found) })
}

func stampOf(ciphertext string) string {
	mac := hmac.New(sha256.New, []byte(stampKey()))
	mac.Write([]byte(ciphertext))
	return hex.EncodeToString(mac.Sum(nil)[:stampSize])
}

// Fault is why a ciphertext cannot be used.
type Fault struct {
	Written string // as it stands in its file; empty if it has no stamp
	Err     error
}

// Replace returns text with what open gives in place of each stamped ciphertext. Any other is a fault.
func Replace(text string, open func(Ciphertext) (string, error)) (string, *Fault) {
	var out strings.Builder
	done := 0
	for _, at := range candidate.FindAllStringSubmatchIndex(text, -1) {
		written := text[at[2]:at[3]]
		if at[4] < 0 || !hmac.Equal([]byte(text[at[4]:at[5]]), []byte(stampOf(written))) {
			return "", &Fault{Err: errUnstamped}
		}
		ciphertext, err := Parse(written)
		var plain string
		if err == nil {
			plain, err = open(ciphertext)
		}
		if err != nil {
			return "", &Fault{written, err}
		}
		out.WriteString(text[done:at[0]])
		out.WriteString(plain)
		done = at[1]
	}
	return out.String() + text[done:], nil
}

// Elide shortens each ciphertext in a message, which also keeps its stamp from getting out.
func Elide(message string) string {
	return candidate.ReplaceAllLiteralString(message, "<encrypted value>")
}

// Occurrence is a ciphertext, whole or damaged, in a file.
type Occurrence struct {
	diag.Pos
	Text string
}

// Find lists the ciphertexts in a file's text.
func Find(origin, text string) []Occurrence {
	var found []Occurrence
	pos := diag.Pos{File: origin}
	for line := range strings.Lines(text) {
		pos.Line++
		if Holds(line) {
			for _, match := range candidate.FindAllStringSubmatch(line, -1) {
				found = append(found, Occurrence{pos, match[1]})
			}
		}
	}
	return found
}
