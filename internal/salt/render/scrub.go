package render

import (
	"index/suffixarray"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
)

// pieceSize is how many letters and digits in a row must be a secret's for a text to count as a piece of it.
const pieceSize = 6

var word = regexp.MustCompile(`[\pL\pN]+`)

// scrubber knows what a node's secrets look like once they are cut, spaced, reversed or encoded.
type scrubber struct {
	pieces map[string]bool    // in lower case; a secret that is shorter than a piece is there whole
	plain  *suffixarray.Index // the texts of the grains and the pillar that are no secrets

	plainValues func() map[string]bool // the same texts, as tokens
	tokenized   sync.Map               // for the index of a template, that of its tokens
}

func lazyScrubber(given Node) func() *scrubber {
	// From what the renderer was given, since a template can put anything into its own copy.
	return sync.OnceValue(func() *scrubber {
		s := &scrubber{pieces: map[string]bool{}}
		for _, text := range value.SecretTexts(given.Pillar.Copy()) {
			backwards := []rune(text)
			slices.Reverse(backwards)
			s.addPieces(text)
			s.addPieces(string(backwards))
			for _, encoded := range value.Encodings(text) {
				s.addPieces(encoded)
			}
		}
		s.plain = suffixarray.New(appendPlain(appendPlain(nil, given.Grains), given.Pillar))
		s.plainValues = sync.OnceValue(func() map[string]bool { return tokenSet(s.plain.Bytes()) })
		return s
	})
}

func (s *scrubber) addPieces(text string) {
	text = strings.ToLower(strings.Join(word.FindAllString(text, -1), ""))
	for at := range max(len(text)-pieceSize, 0) + 1 {
		s.pieces[text[at:min(at+pieceSize, len(text))]] = true
	}
}

func appendPlain(texts []byte, v value.Value) []byte {
	items, _ := value.AsSequence(v)
	switch v := v.(type) {
	case *value.Dict:
		for key, item := range v.Inspect() {
			items = append(items, key, item)
		}
	case string, int, float64:
		return append(append(texts, value.Str(v)...), 0)
	}
	for _, item := range items {
		texts = appendPlain(texts, item)
	}
	return texts
}

// Scrub is Mask for a text that may hold a secret in another form. It also masks each word that has a piece of one, or
// that looks like a hash or an encoding, unless a template, a grain or a plain pillar value spells that word out.
func (r *Renderer) Scrub(text string) string {
	text = r.Mask(text)
	s, words := r.scrubber(), word.FindAllStringIndex(text, -1)
	public := func(text string) bool { return r.inTemplate(text) || s.plain.Lookup([]byte(text), 1) != nil }
	hidden := make([]bool, len(words))
	var letters []byte // of all words, in lower case
	var owners []int   // the word of each
	for i, at := range words {
		own := text[at[0]:at[1]]
		lower := strings.ToLower(own)
		hidden[i] = (s.pieces[lower] || looksEncoded(own)) && !public(own)
		for letters = append(letters, lower...); len(owners) < len(letters); {
			owners = append(owners, i)
		}
	}
	for at := 0; at+pieceSize <= len(letters); at++ {
		first, last := owners[at], owners[at+pieceSize-1]
		if s.pieces[string(letters[at:at+pieceSize])] && (!hidden[first] || !hidden[last]) && !public(text[words[first][0]:words[last][1]]) {
			for i := first; i <= last; i++ {
				hidden[i] = true
			}
		}
	}
	return maskWords(text, words, hidden)
}

// maskWords gives neighbours on a line one mask, so that their number does not show.
func maskWords(text string, words [][]int, hidden []bool) string {
	var out strings.Builder
	done := 0
	for i, at := range words {
		if !hidden[i] {
			continue
		}
		if between := text[done:at[0]]; i == 0 || !hidden[i-1] || strings.Contains(between, "\n") {
			out.WriteString(between + value.Masked)
		}
		done = at[1]
	}
	return out.String() + text[done:]
}

// looksEncoded tells a hash, a key or a password from a word of prose, a name in camel case or a small number.
func looksEncoded(word string) bool {
	const shortest, longestProse = 8, 24
	if len(word) < shortest {
		return false
	}
	return len(word) > longestProse || strings.ContainsFunc(word, unicode.IsDigit) || oddCase.MatchString(word)
}

var oddCase = regexp.MustCompile(`[a-z][A-Z]{2,}[a-z]|[a-z][A-Z][a-z][A-Z]`)

// ScrubProblems returns the problems in err, scrubbed if any secret has been read.
func (r *Renderer) ScrubProblems(err error) diag.List {
	problems := slices.Clone(diag.From(err))
	for i, problem := range problems {
		if r.SecretReads() > 0 {
			problems[i] = problem.Masked(r.Scrub)
		}
	}
	return problems
}

// ScrubValue is Scrub for a value from a render that read a secret. Its copy keeps only what a template has literally.
func (r *Renderer) ScrubValue(v value.Value) value.Value {
	switch v := v.(type) {
	case nil, bool:
		return v
	case *value.List:
		list := value.NewList()
		for _, item := range v.Items {
			list.Items = append(list.Items, r.ScrubValue(item))
		}
		return list
	case *value.Dict:
		dict := value.NewDict()
		for key, item := range v.All() {
			dict.Set(r.ScrubValue(key), r.ScrubValue(item))
		}
		return dict
	}
	if text := value.Str(v); !r.inTemplate(text) || r.Mask(text) != text {
		return value.Masked
	}
	return v
}

// ScrubMessage is Scrub for a message, which also masks whatever it quotes that may be made from a secret.
func (r *Renderer) ScrubMessage(message string) string {
	return quotedText.ReplaceAllStringFunc(r.Scrub(message), func(quoted string) string {
		if text := quoted[1 : len(quoted)-1]; r.inTemplate(text) || ownWords.MatchString(text) {
			return quoted
		}
		return quoted[:1] + value.Masked + quoted[:1]
	})
}

var (
	quotedText = regexp.MustCompile(`(?s)\B'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"`)
	// ownWords are what messages quote of their own accord.
	ownWords = regexp.MustCompile(`^((dict|list|tuple|str|int|float|bool|None|NoneType)( object)?|[-+*/<>=%]{1,2}|fun|args|kwargs|return|absent)$`)
)
