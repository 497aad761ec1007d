package archive

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/diag"
	"kmaster/internal/value"
	"kmaster/minion/state"
)

// options is what we use of the options for tar.
type options struct {
	strip       int
	noSameOwner bool
}

var (
	stripOption = regexp.MustCompile(`--strip(?:-components)?(?:\s+|=)["']?(\d{1,4})["']?`)
	// These ask for what happens anyway.
	harmlessLetters = regexp.MustCompile(`^-?[xfvzjJapqo]+$`)
	harmlessWords   = []string{
		"--extract", "--verbose", "--gzip", "--gunzip", "--bzip2", "--xz", "--zstd", "--auto-compress",
		"--overwrite", "--preserve-permissions", "--same-permissions", "--same-owner",
	}
)

// UnmarshalValue implements state.Unmarshaler.
func (o *options) UnmarshalValue(v value.Value) error {
	texts, err := state.Scalars(v)
	text := strings.Join(texts, " ")
	for _, found := range stripOption.FindAllStringSubmatch(text, -1) {
		o.strip, _ = strconv.Atoi(found[1]) // the pattern allows only digits
	}
	for _, word := range strings.Fields(stripOption.ReplaceAllString(text, " ")) {
		switch letters := harmlessLetters.MatchString(word); {
		case word == "--no-same-owner", letters && strings.Contains(word, "o"):
			o.noSameOwner = true
		case !letters && !slices.Contains(harmlessWords, word):
			return diag.Errorf(diag.UnsupportedArgument, "options", "the option %s is not supported", word)
		}
	}
	return err
}

// place returns where a member goes, relative to the target, or "" if nothing is left of its name.
// Like tar, it drops a leading slash and counts a leading dot as a component.
func (o options) place(name string) (string, error) {
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	if slices.Contains(parts, "..") {
		return "", fmt.Errorf("the archive's member %q leads out of the folder", name)
	}
	parts = slices.DeleteFunc(parts[min(o.strip, len(parts)):], func(part string) bool { return part == "." })
	return strings.Join(parts, "/"), nil
}
