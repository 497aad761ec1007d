package value

import "sync/atomic"

// Masked stands in for a secret in any output.
const Masked = "**********"

// Secret is a pillar string that must not be shown. Its text is only reachable through Reveal,
// so code that forgets about secrets prints the mask rather than the text.
type Secret struct {
	text    *string
	witness *Witness
}

// NewSecret marks text as secret.
func NewSecret(text string) Secret { return Secret{text: &text} }

// Reveal returns the text, and tells the secret's witness, if it has one.
func (s Secret) Reveal() string {
	if s.witness != nil {
		s.witness.reads.Add(1)
	}
	return *s.text
}

// String keeps the text out of fmt and slog.
func (Secret) String() string { return Masked }

// Witness counts reads of secrets. Comparing the count before and after a render tells whether it read one.
type Witness struct{ reads atomic.Int64 }

// Reads returns how often the witnessed secrets have been revealed.
func (w *Witness) Reads() int64 { return w.reads.Load() }

// Copy returns a deep copy of v whose secrets report to w.
func (w *Witness) Copy(v Value) Value {
	return newWalk().copy(v, w)
}

// SecretTexts lists the text of every secret in v, for masking. It does not count as a read.
func SecretTexts(v Value) []string {
	if secret, ok := v.(Secret); ok {
		return []string{*secret.text}
	}
	var texts []string
	items, _ := AsSequence(v)
	if dict, ok := v.(*Dict); ok {
		items = dict.Values()
	}
	for _, item := range items {
		texts = append(texts, SecretTexts(item)...)
	}
	return texts
}
