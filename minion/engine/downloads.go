package engine

import (
	"slices"
	"strings"

	"kmaster/internal/salt/value"
)

// mayDownload reports whether a task has a URL among its arguments.
func (t *task) mayDownload() bool { return namesURL(t.chunk.Name) || namesURL(t.chunk.Args) }

func namesURL(arguments value.Value) bool {
	if secret, ok := arguments.(value.Secret); ok {
		arguments = value.SecretTexts(secret)[0] // unlike Reveal, that makes no state sensitive
	}
	if text, ok := arguments.(string); ok {
		scheme, _, _ := strings.Cut(text, "://")
		scheme = strings.TrimSpace(scheme)
		return strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")
	}
	if dict, ok := arguments.(*value.Dict); ok && slices.ContainsFunc(dict.Keys(), namesURL) { // as in `source: [URL: HASH]`
		return true
	}
	return slices.ContainsFunc(value.Children(arguments), namesURL)
}
