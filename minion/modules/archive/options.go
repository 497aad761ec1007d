package archive

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/kit/shell"
)

// options is what we use of the options for tar.
type options struct {
	given       bool
	strip       int
	noSameOwner bool
	masked      bool // the umask applies to the modes
	keepOld     bool // what exists is left as it is
	excluded    []*regexp.Regexp
	notForZip   string // an option that means something else to unzip
}

var (
	// These ask for what happens anyway, but for the letters o and k.
	harmlessLetters = regexp.MustCompile(`^-?[xfvzjJapqok]+$`)
	harmlessWords   = []string{
		"--extract", "--verbose", "--gzip", "--gunzip", "--bzip2", "--xz", "--zstd", "--auto-compress",
		"--overwrite", "--preserve-permissions", "--same-permissions", "--same-owner",
	}
)

// UnmarshalValue implements state.Unmarshaler.
func (o *options) UnmarshalValue(v value.Value) error {
	texts, err := arguments.Scalars(v)
	if err != nil {
		return err
	}
	words, err := shell.Split(strings.Join(texts, " "))
	o.given = len(words) > 0
	for i := 0; i < len(words) && err == nil; i++ {
		name, operand, hasOperand := strings.Cut(words[i], "=")
		if !slices.Contains([]string{"--strip", "--strip-components", "--exclude"}, name) {
			err = o.setFlag(words[i])
			continue
		}
		if !hasOperand {
			i++
			if i == len(words) {
				return fmt.Errorf("%s needs a value", name)
			}
			operand = words[i]
		}
		err = o.set(name, operand)
	}
	return err
}

func (o *options) set(name, operand string) error {
	if name == "--exclude" {
		pattern, err := exclusion(operand)
		o.excluded = append(o.excluded, pattern)
		return err
	}
	count, err := strconv.ParseUint(operand, 10, 16)
	if err != nil {
		return fmt.Errorf("%s needs a number, not %q", name, operand)
	}
	o.strip = int(count)
	return nil
}

func (o *options) setFlag(word string) error {
	letters := harmlessLetters.MatchString(word)
	if letters && strings.Trim(word, "-oq") != "" {
		o.notForZip = word
	}
	if letters && strings.Contains(word, "p") || word == "--preserve-permissions" || word == "--same-permissions" {
		o.masked = false
	}
	o.keepOld = o.keepOld || letters && strings.Contains(word, "k")
	switch {
	case word == "--no-same-permissions":
		o.masked, o.notForZip = true, word
	case word == "--skip-old-files", word == "--keep-old-files":
		o.keepOld, o.notForZip = true, word
	case word == "--no-same-owner", letters && strings.Contains(word, "o"):
		o.noSameOwner = true
	case word == "--same-owner":
		o.noSameOwner = false
	case !letters && !slices.Contains(harmlessWords, word):
		return diag.Errorf(diag.UnsupportedArgument, "options", "the option %s is not supported", word)
	}
	return nil
}

// place returns where a member goes, relative to the target, or "" if it is excluded or nothing is left of its name.
// Like tar, it drops a leading slash and counts a leading dot as a component.
func (o options) place(name string) (string, error) {
	if slices.ContainsFunc(o.excluded, func(pattern *regexp.Regexp) bool { return pattern.MatchString(strings.TrimRight(name, "/")) }) {
		return "", nil
	}
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	if slices.Contains(parts, "..") {
		return "", fmt.Errorf("the archive's member %q leads out of the folder", name)
	}
	parts = slices.DeleteFunc(parts[min(o.strip, len(parts)):], func(part string) bool { return part == "." })
	return strings.Join(parts, "/"), nil
}
