//go:build lab && salt

package salt_test

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
)

// leaves returns the scalars and the empty collections of a JSON value, by their paths.
func leaves(v any) map[string]any {
	found := map[string]any{}
	var add func(at string, v any)
	add = func(at string, v any) {
		switch v := v.(type) {
		case map[string]any:
			for key, item := range v {
				add(at+"/"+key, item)
			}
			if len(v) == 0 {
				found[at] = empty("{}")
			}
		case []any:
			for i, item := range v {
				add(fmt.Sprintf("%s[%d]", at, i), item)
			}
			if len(v) == 0 {
				found[at] = empty("[]")
			}
		default:
			found[at] = v
		}
	}
	add("", v)
	return found
}

type empty string

// differences lists the paths at which two answers are not alike.
func differences(salt, ours map[string]any, alike func(a, b any) bool) (found []string) {
	all := map[string]any{}
	maps.Copy(all, salt)
	maps.Copy(all, ours)
	for _, at := range slices.Sorted(maps.Keys(all)) {
		a, inSalt := salt[at]
		b, inOurs := ours[at]
		switch {
		case !inOurs:
			found = append(found, fmt.Sprintf("%s: only Salt has %#v", at, a))
		case !inSalt:
			found = append(found, fmt.Sprintf("%s: only we have %#v", at, b))
		case !alike(a, b):
			found = append(found, fmt.Sprintf("%s: Salt has %#v, and we %#v", at, a, b))
		}
	}
	return found
}

func equal(a, b any) bool { return a == b }

var digits = regexp.MustCompile(`\d+`)

// sameShape lets numbers differ, also within a text.
func sameShape(a, b any) bool {
	x, isText := a.(string)
	if y, ok := b.(string); ok && isText {
		return digits.ReplaceAllString(x, "0") == digits.ReplaceAllString(y, "0")
	}
	_, aIsNumber := a.(float64)
	_, bIsNumber := b.(float64)
	return a == b || (aIsNumber && bIsNumber)
}

// near lets numbers differ by a tenth, and small ones by 2.
func near(a, b any) bool {
	x, errX := strconv.ParseFloat(fmt.Sprint(a), 64)
	y, errY := strconv.ParseFloat(fmt.Sprint(b), 64)
	return errX != nil || errY != nil || math.Abs(x-y) <= max(2, max(x, y)/10)
}

func sameLength(a, b any) bool {
	return fmt.Sprintf("%T %d", a, len(fmt.Sprint(a))) == fmt.Sprintf("%T %d", b, len(fmt.Sprint(b)))
}

// movingDifferences wants the same shape, and four of five values near: a few, such as the dirty pages, leap about.
func movingDifferences(salt, ours map[string]any) []string {
	if found := differences(salt, ours, sameShape); len(found) > 0 {
		return found
	}
	if far := differences(salt, ours, near); 5*len(far) > len(salt) {
		return far
	}
	return nil
}
