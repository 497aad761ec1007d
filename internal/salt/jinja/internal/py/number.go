package py

import (
	"errors"
	"math"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
)

var (
	intText   = regexp.MustCompile(`^([+-]?)([0-9a-z](?:_?[0-9a-z])*)$`)
	floatText = regexp.MustCompile(`^[+-]?(?:inf|infinity|nan|(?:\d(?:_?\d)*\.?|(?:\d(?:_?\d)*)?\.\d(?:_?\d)*)(?:e[+-]?\d(?:_?\d)*)?)$`)
)

// ParseInt is int(text, base). It raises only if the number does not fit.
func ParseInt(text string, base int) (int, bool) {
	if plain, err := strconv.Atoi(text); err == nil && base == 10 {
		return plain, true
	}
	parts := intText.FindStringSubmatch(strings.ToLower(strings.TrimFunc(text, IsSpace)))
	if parts == nil {
		return 0, false
	}
	digits := parts[2]
	for prefix, implied := range map[string]int{"0b": 2, "0o": 8, "0x": 16} {
		if rest, ok := strings.CutPrefix(parts[2], prefix); ok && (base == 0 || base == implied) {
			digits, base = rest, implied
		}
	}
	if base == 0 {
		base = 10
	}
	digits = strings.ReplaceAll(digits, "_", "")
	number, err := strconv.ParseInt(parts[1]+digits, base, 64)
	// ParseInt gives up at the first digit too many, before it has seen whether the rest are digits.
	if errors.Is(err, strconv.ErrRange) && strings.Trim(digits, "0123456789abcdefghijklmnopqrstuvwxyz"[:base]) == "" {
		overflow()
	}
	return int(number), err == nil
}

// ParseFloat is float(text).
func ParseFloat(text string) (float64, bool) {
	text = strings.ToLower(strings.TrimFunc(text, IsSpace))
	if !floatText.MatchString(text) {
		return 0, false
	}
	if strings.HasSuffix(text, "nan") {
		return math.NaN(), true
	}
	number, _ := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64) // Too large is infinite, as in Python.
	return number, true
}

// Truncate is int(f).
func Truncate(f float64) int {
	if math.IsNaN(f) || f >= 1<<63 || f < -(1<<63) {
		overflow()
	}
	return int(f)
}

var floatMethods = Table{
	"is_integer": OfValue(func(v Value) bool { return finite(v.(float64)) && v == math.Trunc(v.(float64)) }),
}

var intMethods = Table{
	"bit_length": OfValue(func(v Value) int { return bits.Len(magnitude(v.(int))) }),
}

func magnitude(n int) uint {
	if n < 0 {
		return uint(-n)
	}
	return uint(n)
}
