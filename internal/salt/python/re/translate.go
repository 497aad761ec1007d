package re

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"kmaster/internal/base/diag"
)

const (
	maxPattern = 64 << 10
	maxNesting = 200
)

var (
	groupPrefix = regexp.MustCompile(`^\(\?(?:P<(\w+)>|P=(\w+)\)|\((\w+)\)|([aiLmsux]+)\)|#[^)]*\)|[ims]*(?:-[ims]+)?:|<?[=!]|>)`)
	noMinimum   = regexp.MustCompile(`^\{,\d*\}`)
	codeEscape  = regexp.MustCompile(`^\\(?:0[0-7]{0,2}|[0-3][0-7]{2}|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8})`)
	groupEscape = regexp.MustCompile(`^\\([1-9][0-9]?)`)
)

// translator rewrites Python's syntax as .NET's. Named groups become plain ones, which .NET numbers as Python does.
type translator struct {
	rest   string
	out    strings.Builder
	flags  Flags
	groups int
	depth  int
	names  map[string]int
}

func translate(pattern string, flags Flags) (*translator, error) {
	if len(pattern) > maxPattern {
		return nil, diag.Errorf(diag.PastLimit, "", "past the size limit of %d KiB", maxPattern>>10)
	}
	t := &translator{rest: pattern, flags: flags, names: map[string]int{}}
	for t.rest != "" {
		if err := t.element(); err != nil {
			return nil, err
		}
		if t.flags&Verbose != flags&Verbose {
			// (?x) holds for the whole pattern, wherever it stands.
			return translate(pattern, t.flags)
		}
	}
	return t, nil
}

// replace consumes size bytes and writes text in their place.
func (t *translator) replace(size int, text string) {
	t.out.WriteString(text)
	t.rest = t.rest[size:]
}

func (t *translator) keep(size int) { t.replace(size, t.rest[:size]) }

func (t *translator) element() error {
	switch c := t.rest[0]; {
	case c == '\\':
		return t.escape(false)
	case c == '[':
		return t.class()
	case c == '(':
		return t.group()
	case c == ')':
		t.depth--
		t.keep(1)
	case c == '{' && noMinimum.MatchString(t.rest):
		t.replace(1, "{0")
	case t.flags&Verbose != 0 && c == '#':
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	case t.flags&Verbose != 0 && strings.IndexByte(" \t\n\r\v\f", c) >= 0:
		t.replace(1, "")
	default:
		t.keep(1)
	}
	return nil
}

func (t *translator) class() error {
	t.keep(1)
	if strings.HasPrefix(t.rest, "^") {
		t.keep(1)
	}
	for first := true; t.rest != ""; first = false {
		switch c := t.rest[0]; {
		case c == ']' && !first:
			t.keep(1)
			return nil
		case c == '\\':
			if err := t.escape(true); err != nil {
				return err
			}
		case c == '[' || c == ']':
			t.replace(1, `\`+string(c))
		default:
			t.keep(1)
		}
	}
	return errors.New("unterminated character set")
}

func (t *translator) group() error {
	t.depth++
	if t.depth > maxNesting {
		return diag.Errorf(diag.PastLimit, "", "past the nesting limit of %d", maxNesting)
	}
	if !strings.HasPrefix(t.rest, "(?") {
		t.groups++
		t.keep(1)
		return nil
	}
	parts := groupPrefix.FindStringSubmatch(t.rest)
	if parts == nil {
		return fmt.Errorf("unknown extension %.4s", t.rest)
	}
	size, name, reference, condition, flags := len(parts[0]), parts[1], parts[2], parts[3], parts[4]
	if strings.HasSuffix(parts[0], ")") && condition == "" {
		t.depth--
	}
	switch {
	case name != "":
		if t.names[name] != 0 {
			return fmt.Errorf("redefinition of group name %q", name)
		}
		t.groups++
		t.names[name] = t.groups
		t.replace(size, "(")
	case reference != "":
		return t.reference(size, `\k<%d>`, reference)
	case condition != "":
		return t.reference(size, `(?(%d)`, condition)
	case strings.ContainsAny(flags, "aL"):
		return errors.New("the flags (?a) and (?L) are not supported")
	case flags != "":
		for _, letter := range flags {
			t.flags |= map[rune]Flags{'i': IgnoreCase, 'm': Multiline, 's': DotAll, 'x': Verbose}[letter]
		}
		t.replace(size, "")
	default:
		t.keep(size)
	}
	return nil
}

func (t *translator) reference(size int, format, name string) error {
	number, err := groupNumber(name, t.names, t.groups)
	if err == nil {
		t.replace(size, fmt.Sprintf(format, number))
	}
	return err
}

func groupNumber(name string, names map[string]int, groups int) (int, error) {
	if number, ok := names[name]; ok {
		return number, nil
	}
	if number, err := strconv.Atoi(name); err == nil && number >= 0 && number <= groups {
		return number, nil
	}
	return 0, fmt.Errorf("invalid group reference %s", name)
}

func (t *translator) escape(inClass bool) error {
	if code := codeEscape.FindString(t.rest); code != "" {
		t.literal(len(code), codePoint(code))
		return nil
	}
	c, size := utf8.DecodeRuneInString(t.rest[1:])
	switch {
	case size == 0:
		return errors.New("bad escape at the end of the pattern")
	case c >= '1' && c <= '7' && inClass:
		digits := min(3, len(t.rest[1:])-len(strings.TrimLeft(t.rest[1:], "01234567")))
		t.literal(1+digits, codePoint(t.rest[:1+digits]))
	case c >= '1' && c <= '9' && !inClass:
		parts := groupEscape.FindStringSubmatch(t.rest)
		return t.reference(len(parts[0]), `\k<%d>`, parts[1])
	case c == 'Z' && !inClass:
		t.replace(2, `\z`)
	case strings.ContainsRune("abdDfnrsStvwW", c), (c == 'A' || c == 'B') && !inClass:
		t.keep(2)
	case c < utf8.RuneSelf && (unicode.IsLetter(c) || unicode.IsDigit(c)):
		return fmt.Errorf(`bad escape \%c`, c)
	default:
		t.literal(1+size, c)
	}
	return nil
}

func (t *translator) literal(size int, c rune) {
	if c < utf8.RuneSelf {
		t.replace(size, fmt.Sprintf(`\x%02x`, c))
	} else {
		t.replace(size, string(c))
	}
}

// codePoint reads an octal or hexadecimal escape whose digits are known to be valid.
func codePoint(escape string) rune {
	digits, base := escape[1:], 8
	if escape[1] > '9' {
		digits, base = escape[2:], 16
	}
	code, _ := strconv.ParseInt(digits, base, 32)
	return rune(code)
}
