package funcs

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"kmaster/internal/salt/value"
)

func pkgFunctions() []Definition {
	return []Definition{
		{Name: "pkg.version_cmp", Summary: "Orders two versions by the rules of the package manager that the grains imply.", Effect: Pure,
			New: Defaults(compareVersions{})},
	}
}

type compareVersions struct {
	First       value.Value `arg:"pkg1,required"`
	Second      value.Value `arg:"pkg2,required"`
	IgnoreEpoch bool        `arg:"ignore_epoch"`
}

func (c *compareVersions) Evaluate(_ context.Context, env *Env) (value.Value, error) {
	x, y := splitVersion(value.Str(c.First)), splitVersion(value.Str(c.Second))
	if c.IgnoreEpoch {
		x.epoch, y.epoch = "", ""
	}
	if family := env.Grains.Get("os_family"); family == "RedHat" || family == "Suse" {
		return x.compareAsRPM(y), nil
	}
	return x.compare(y, compareDebian), nil
}

var (
	debianRun = regexp.MustCompile(`([^0-9]*)([0-9]*)`)
	rpmRun    = regexp.MustCompile(`[0-9]+|[A-Za-z]+|[~^]`)
)

// CompareRPMVersions orders two versions by RPM's rules. The release counts only if both have one.
func CompareRPMVersions(a, b string) int { return splitVersion(a).compareAsRPM(splitVersion(b)) }

func (v version) compareAsRPM(other version) int {
	if v.release == "" || other.release == "" {
		v.release, other.release = "", ""
	}
	return v.compare(other, compareRPM)
}

func (v version) compare(other version, parts func(a, b string) int) int {
	return cmp.Or(compareDigits(v.epoch, other.epoch), parts(v.upstream, other.upstream), parts(v.release, other.release))
}

type version struct{ epoch, upstream, release string }

func splitVersion(text string) (v version) {
	if epoch, rest, ok := strings.Cut(text, ":"); ok {
		v.epoch, text = epoch, rest
	}
	if at := strings.LastIndex(text, "-"); at >= 0 {
		text, v.release = text[:at], text[at+1:]
	}
	v.upstream = text
	return v
}

func compareDigits(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// pairwise compares two sequences, padding the shorter with end.
func pairwise[T any](a, b []T, end T, compare func(x, y T) int) int {
	for i := range max(len(a), len(b)) {
		x, y := end, end
		if i < len(a) {
			x = a[i]
		}
		if i < len(b) {
			y = b[i]
		}
		if order := compare(x, y); order != 0 {
			return order
		}
	}
	return 0
}

func compareDebian(a, b string) int {
	// A tilde sorts before the end, the end before letters, and letters before other characters.
	weight := func(c byte) int {
		switch {
		case c == '~':
			return -1
		case c == 0, 'a' <= c|0x20 && c|0x20 <= 'z':
			return int(c)
		}
		return int(c) + 256
	}
	byWeight := func(x, y byte) int { return cmp.Compare(weight(x), weight(y)) }
	return pairwise(debianRun.FindAllStringSubmatch(a, -1), debianRun.FindAllStringSubmatch(b, -1), make([]string, 3), func(x, y []string) int {
		return cmp.Or(pairwise([]byte(x[1]), []byte(y[1]), 0, byWeight), compareDigits(x[2], y[2]))
	})
}

func compareRPM(a, b string) int {
	const digits = 4
	rank := func(run string) int {
		switch {
		case run == "~":
			return 0
		case run == "":
			return 1
		case run == "^":
			return 2
		case run[0] > '9':
			return 3
		}
		return digits
	}
	return pairwise(rpmRun.FindAllString(a, -1), rpmRun.FindAllString(b, -1), "", func(x, y string) int {
		if rank(x) == digits && rank(y) == digits {
			return compareDigits(x, y)
		}
		return cmp.Or(cmp.Compare(rank(x), rank(y)), strings.Compare(x, y))
	})
}
