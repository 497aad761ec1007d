package py

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/value"
)

// spec tells how to lay out one value, for both % and str.format.
type spec struct {
	fill      string
	align     byte
	sign      string
	alternate bool
	size      int
	grouping  string
	// precision is negative if none is given.
	precision int
	verb      byte
}

var specSyntax = regexp.MustCompile(`(?s)^(?:(.)?([<>=^]))?([-+ ])?(#)?(0)?(\d*)([,_])?(?:\.(\d+))?([bcdeEfFgGnosxX%])?$`)

func parseSpec(text string, numeric bool) spec {
	parts := specSyntax.FindStringSubmatch(text)
	if parts == nil {
		Raise("invalid format specifier %s", value.Repr(text))
	}
	s := spec{fill: parts[1], sign: parts[3], alternate: parts[4] != "", size: specNumber(parts[6], 0), grouping: parts[7], precision: specNumber(parts[8], -1)}
	align := "<"
	if numeric {
		align = ">"
	}
	if parts[5] != "" {
		s.fill, align = cmp.Or(s.fill, "0"), strings.Replace(align, ">", "=", 1)
	}
	s.fill, s.align, s.verb = cmp.Or(s.fill, " "), cmp.Or(parts[2], align)[0], cmp.Or(parts[9], "\x00")[0]
	return s
}

func specNumber(digits string, fallback int) int {
	if digits == "" {
		return fallback
	}
	number, _ := strconv.Atoi(digits) // Out of range gives the largest integer, which the next line refuses.
	value.CheckText(number)
	return number
}

// pad widens prefix+text to size. The alignment '=' puts the fill between the two.
func pad(prefix, text string, size int, fill string, align byte) string {
	margin := max(0, max(size, 0)-width(prefix)-width(text))
	switch align {
	case '<':
		return prefix + text + Repeat(fill, margin)
	case '^':
		return Repeat(fill, margin/2) + prefix + text + Repeat(fill, margin-margin/2)
	case '=':
		return prefix + Repeat(fill, margin) + text
	}
	return Repeat(fill, margin) + prefix + text
}

// formatValue is format(v, text).
func formatValue(v Value, text string) string {
	if text == "" {
		return Str(v)
	}
	Defined(v)
	number, isNumber := value.AsFloat(v)
	integer, isInteger := value.AsInt(v)
	s := parseSpec(text, isNumber)
	verbIn := func(verbs string) bool { return s.verb == 0 || strings.IndexByte(verbs, s.verb) >= 0 }
	switch {
	case IsString(v) && verbIn("s") && s.sign == "" && s.grouping == "" && s.align != '=':
		return s.text(Str(v))
	case isInteger && verbIn("bcdnoxX") && s.precision < 0 && (s.grouping != "," || verbIn("d")):
		return s.integer(integer)
	case isNumber && verbIn("eEfFgGn%") && (s.verb != 0 || !isInteger):
		return s.float(number)
	}
	panic(Error("the format specifier %s does not fit a value of type %s", value.Repr(text), value.TypeName(v)))
}

func (s spec) text(text string) string {
	if s.precision >= 0 {
		text = runeSlice(text, 0, s.precision)
	}
	return pad("", text, s.size, s.fill, s.align)
}

func (s spec) integer(n int) string {
	base, prefix, group := 10, "", 3
	switch s.verb {
	case 'c':
		return pad("", string(rune(n)), s.size, s.fill, s.align)
	case 'b':
		base = 2
	case 'o':
		base = 8
	case 'x', 'X':
		base = 16
	}
	if base != 10 {
		group = 4
		if s.alternate {
			prefix = "0" + string(s.verb)
		}
	}
	digits := pad("", strconv.FormatUint(uint64(magnitude(n)), base), s.precision, "0", '>')
	if s.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return s.number(n < 0, prefix, digits, "", group)
}

func (s spec) float(f float64) string {
	suffix := ""
	if s.verb == '%' {
		f, suffix = f*100, "%"
	}
	text := value.Repr(math.Abs(f))
	if finite(f) {
		text = s.floatDigits(math.Abs(f))
	}
	if s.verb >= 'A' && s.verb <= 'Z' {
		text = strings.ToUpper(text)
	}
	rest := strings.TrimLeft(text, "0123456789")
	return s.number(math.Signbit(f) && !math.IsNaN(f), "", text[:len(text)-len(rest)], rest+suffix, 3)
}

func (s spec) floatDigits(f float64) string {
	precision := s.precision
	if precision < 0 {
		precision = 6
	}
	var text string
	switch {
	case s.verb == 0 && s.precision < 0:
		text = value.Repr(f)
	case s.verb == 'e' || s.verb == 'E':
		text = strconv.FormatFloat(f, 'e', precision, 64)
	case s.verb == 'f' || s.verb == 'F' || s.verb == '%':
		text = strconv.FormatFloat(f, 'f', precision, 64)
	default:
		text = s.general(f, max(precision, 1))
	}
	if s.alternate && !strings.Contains(text, ".") {
		mantissa, _, _ := strings.Cut(text, "e")
		text = mantissa + "." + text[len(mantissa):]
	}
	return text
}

// general is the verb g, and a precision without a verb, which keeps a digit after the point.
func (s spec) general(f float64, digits int) string {
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', digits-1, 64), "e")
	power, _ := strconv.Atoi(exponent)
	exponent = "e" + exponent
	if power >= -4 && power < digits && (s.verb != 0 || power < digits-1) {
		mantissa, exponent = strconv.FormatFloat(f, 'f', digits-1-power, 64), ""
	}
	if !s.alternate && strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if s.verb == 0 && exponent == "" && !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	return mantissa + exponent
}

// number lays out a sign, a prefix such as 0x, the digits before the point, and the rest.
func (s spec) number(negative bool, prefix, digits, rest string, group int) string {
	switch {
	case negative:
		prefix = "-" + prefix
	case s.sign != "-":
		prefix = s.sign + prefix
	}
	if s.grouping != "" && digits != "" {
		if room := s.size - len(prefix) - len(rest); s.fill == "0" && s.align == '=' && room > 0 {
			digits = pad("", digits, room-(room-1)/(group+1), "0", '>')
		}
		var grouped []byte
		for i := range len(digits) {
			if i > 0 && i%group == 0 {
				grouped = append(grouped, s.grouping...)
			}
			grouped = append(grouped, digits[len(digits)-1-i])
		}
		slices.Reverse(grouped)
		digits = string(grouped)
	}
	return pad(prefix, digits+rest, s.size, s.fill, s.align)
}
