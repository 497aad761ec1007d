package value

import "sync/atomic"

// Masked replaces a secret in any output.
const Masked = "**********"

// Secret is a pillar string that must not be shown. Its text is only reachable through Reveal,
// so code that forgets about secrets prints the mask rather than the text.
type Secret struct {
	text    *string
	counter *ReadCounter
	standIn bool    // the text is made up, as the value is encrypted and the key is not here
	locked  *string // why there is no text
}

// NewSecret marks text as secret.
func NewSecret(text string) Secret { return Secret{text: &text} }

// NewStandIn returns a secret whose text takes the place of an encrypted value, offline.
func NewStandIn(text string) Secret { return Secret{text: &text, standIn: true} }

// NewLocked returns an encrypted value that can be passed around, and whose reading fails with the given message.
func NewLocked(message string) Secret { return Secret{text: new(""), locked: &message} }

// IsStandIn reports whether the text is made up.
func (s Secret) IsStandIn() bool { return s.standIn }

// Size returns the length of the text in bytes. It does not count as a read.
func (s Secret) Size() int { return len(*s.text) }

// Reveal returns the text, and counts the read, if the secret has a ReadCounter. A locked secret panics with a LimitError.
func (s Secret) Reveal() string {
	if s.locked != nil {
		panic(LimitError{*s.locked})
	}
	if s.counter != nil {
		s.counter.reads.Add(1)
		if s.standIn {
			s.counter.standInReads.Add(1)
		}
	}
	return *s.text
}

// String keeps the text out of fmt and slog.
func (Secret) String() string { return Masked }

// ReadCounter counts reads of secrets. Comparing the count before and after a render tells whether it read one.
type ReadCounter struct{ reads, standInReads atomic.Int64 }

// Reads returns how often its secrets have been revealed.
func (w *ReadCounter) Reads() int64 { return w.reads.Load() }

// StandInReads returns how many of those reads were of stand-ins.
func (w *ReadCounter) StandInReads() int64 { return w.standInReads.Load() }

// Copy returns a deep copy of v whose secrets report to w.
func (w *ReadCounter) Copy(v Value) Value {
	return new(Walk).copy(v, w)
}

// SecretTexts lists the text of every secret in v, for masking. It does not count as a read.
func SecretTexts(v Value) []string {
	return appendSecrets(nil, v, func(Secret) bool { return true })
}

// StandInTexts is SecretTexts for the stand-ins alone.
func StandInTexts(v Value) []string { return appendSecrets(nil, v, Secret.IsStandIn) }

func appendSecrets(texts []string, v Value, wanted func(Secret) bool) []string {
	if secret, ok := v.(Secret); ok && wanted(secret) {
		return append(texts, *secret.text)
	}
	if dict, ok := v.(*Dict); ok {
		for _, item := range dict.Inspect() {
			texts = appendSecrets(texts, item, wanted)
		}
	}
	items, _ := AsSequence(v)
	for _, item := range items {
		texts = appendSecrets(texts, item, wanted)
	}
	return texts
}

// WithoutSecrets replaces each secret in v by the mask, in place, and returns v.
func WithoutSecrets(v Value) Value {
	switch v := v.(type) {
	case Secret:
		return Masked
	case *List:
		for i, item := range v.Items {
			v.Items[i] = WithoutSecrets(item)
		}
	case *Dict:
		for i := range v.Len() {
			v.entries[i].value = WithoutSecrets(v.entries[i].value)
		}
	}
	return v
}
