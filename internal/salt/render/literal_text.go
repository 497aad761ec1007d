package render

import (
	"index/suffixarray"
	"regexp"
	"strings"
)

// Texts are compared by their words and signs. White space, quotes and escapes are left out, since YAML changes them.
var (
	token   = regexp.MustCompile(`[\pL\pN]+|[^\s'"\\]`)
	escapes = strings.NewReplacer(`\n`, " ", `\r`, " ", `\t`, " ")
)

// maxValueTokens bounds the search for a plain value within a line.
const maxValueTokens = 32

func tokens(text string) []string { return token.FindAllString(escapes.Replace(text), -1) }

func joined(tokens []string) string { return " " + strings.Join(tokens, " ") + " " }

// tokenSet takes texts that each end in a NUL.
func tokenSet(texts []byte) map[string]bool {
	set := map[string]bool{}
	for text := range strings.SplitSeq(string(texts), "\x00") {
		set[joined(tokens(text))] = true
		for line := range strings.Lines(text) {
			set[joined(tokens(line))] = true
		}
	}
	return set
}

// SpellsOut reports whether a text is made only of what the templates have literally, and of whole grains and plain
// pillar values. Any other text of a render that read a secret may be that secret in another form.
func (r *Renderer) SpellsOut(text string) bool {
	for line := range strings.Lines(text) {
		if !r.spellsOutLine(tokens(line)) {
			return false
		}
	}
	return true
}

func (r *Renderer) spellsOutLine(line []string) bool {
	plain := r.scrubber().plainValues()
	if plain[joined(line)] || r.hasLiterally(line) {
		return true
	}
	start := 0 // of what follows the last plain value
	for at := 0; at < len(line); at++ {
		for end := min(at+maxValueTokens, len(line)); end > at; end-- {
			if plain[joined(line[at:end])] {
				if !r.hasLiterally(line[start:at]) {
					return false
				}
				start, at = end, end-1
				break
			}
		}
	}
	return r.hasLiterally(line[start:])
}

func (r *Renderer) hasLiterally(part []string) bool {
	if len(part) == 0 {
		return true
	}
	wanted, known := []byte(joined(part)), &r.scrubber().tokenized
	for _, source := range r.sources {
		index, found := known.Load(source())
		if !found {
			index = suffixarray.New([]byte(joined(tokens(string(source().Bytes())))))
			known.Store(source(), index)
		}
		if index.(*suffixarray.Index).Lookup(wanted, 1) != nil {
			return true
		}
	}
	return false
}

// inTemplate reports whether a template has the text literally, which then is not made from a secret.
func (r *Renderer) inTemplate(text string) bool {
	for _, source := range r.sources {
		if text == "" || source().Lookup([]byte(text), 1) != nil {
			return true
		}
	}
	return false
}
