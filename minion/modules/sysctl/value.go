package sysctl

import (
	"math"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// forms has the parameters that the kernel prints in a form of their own, by the last part of their name.
// Each function gives the same text for values that mean the same.
var forms = map[string]func(string) string{
	"ip_local_reserved_ports":        ranges,
	"flow_limit_cpu_bitmap":          bitmap,
	"rps_default_mask":               bitmap,
	"watchdog_cpumask":               ranges,
	"tcp_allowed_congestion_control": wordSet,
	"actions_logged":                 wordSet,
	"stable_secret":                  address,
	"tcp_fastopen_key":               hexGroups,
}

// same reports whether the parameter at a path, which reads as live, has the wanted value.
func same(at string, live, want setting) bool {
	if form := forms[path.Base(at)]; form != nil {
		return form(string(live)) == form(string(want))
	}
	got, wanted := strings.Fields(string(live)), strings.Fields(string(want))
	// Fewer numbers than a parameter has, as in kernel.printk, set the first ones.
	if len(wanted) > 0 && len(got) > len(wanted) && !slices.ContainsFunc(got, func(word string) bool { return !numberForm.MatchString(word) }) {
		got = got[:len(wanted)]
	}
	return slices.EqualFunc(got, wanted, func(got, word string) bool { return got == word || got == decimal(word) })
}

var numberForm = regexp.MustCompile(`^(-?)(\d+|0[xX][[:xdigit:]]+)$`)

// decimal returns a number such as 0x10 or 010 as the kernel prints it, and any other word as it is.
func decimal(word string) string {
	if parts := numberForm.FindStringSubmatch(word); parts != nil {
		if number, err := strconv.ParseUint(parts[2], 0, 64); err == nil {
			return parts[1] + strconv.FormatUint(number, 10)
		}
	}
	return word
}

// ranges sorts and joins a list such as 81,80,90-95.
func ranges(text string) string {
	var spans, joined [][2]uint64
	for _, item := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		first, last, isRange := strings.Cut(item, "-")
		if !isRange {
			last = first
		}
		low, lowErr := strconv.ParseUint(decimal(first), 10, 64)
		high, highErr := strconv.ParseUint(decimal(last), 10, 64)
		if lowErr != nil || highErr != nil || low > high || high > math.MaxInt32 {
			return text
		}
		spans = append(spans, [2]uint64{low, high})
	}
	slices.SortFunc(spans, func(a, b [2]uint64) int { return int(a[0]) - int(b[0]) })
	for _, span := range spans {
		if last := len(joined) - 1; last >= 0 && span[0] <= joined[last][1]+1 {
			joined[last][1] = max(joined[last][1], span[1])
		} else {
			joined = append(joined, span)
		}
	}
	items := make([]string, len(joined))
	for i, span := range joined {
		items[i] = strconv.FormatUint(span[0], 10) + "-" + strconv.FormatUint(span[1], 10)
	}
	return strings.Join(items, ",")
}

// bitmap drops the padding of a mask such as 00000000,0000000f.
func bitmap(text string) string { return strings.TrimLeft(hexGroups(text), "0,") }

var leadingZeros = regexp.MustCompile(`\b0+([[:xdigit:]])`)

func hexGroups(text string) string { return leadingZeros.ReplaceAllString(strings.ToLower(text), "$1") }

func wordSet(text string) string {
	return strings.Join(slices.Compact(slices.Sorted(strings.FieldsSeq(text))), " ")
}

func address(text string) string {
	if parsed, err := netip.ParseAddr(text); err == nil {
		return parsed.String()
	}
	return text
}
