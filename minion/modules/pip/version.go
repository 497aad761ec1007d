package pip

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// version is a version as PEP 440 defines it.
type version struct {
	epoch     int
	release   []int
	phase     int // of a pre-release: 0 for a, 1 for b, 2 for rc; otherwise absent
	pre       int
	post, dev int // or absent
	local     string
}

const absent = -1

var versionForm = regexp.MustCompile(`^v?(?:(\d+)!)?(\d+(?:\.\d+)*)` +
	`(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?` +
	`(-\d+|[-_.]?(?:post|rev|r)[-_.]?\d*)?([-_.]?dev[-_.]?\d*)?(?:\+([a-z0-9]+(?:[-_.][a-z0-9]+)*))?$`)

func parseVersion(text string) (version, bool) {
	found := versionForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if found == nil {
		return version{}, false
	}
	v := version{epoch: lastNumber(found[1]), phase: absent, pre: lastNumber(found[4]), post: absent, dev: absent}
	v.local = separators.ReplaceAllString(found[7], ".")
	for part := range strings.SplitSeq(found[2], ".") {
		v.release = append(v.release, lastNumber(part))
	}
	if found[3] != "" {
		if v.phase = strings.IndexByte("ab", found[3][0]); v.phase < 0 {
			v.phase = 2
		}
	}
	if found[5] != "" {
		v.post = lastNumber(found[5])
	}
	if found[6] != "" {
		v.dev = lastNumber(found[6])
	}
	return v, true
}

// lastNumber reads the digits at the end of a text. With none it is 0.
func lastNumber(text string) int {
	number, _ := strconv.Atoi(text[len(strings.TrimRight(text, "0123456789")):])
	return number
}

func (v version) isPreRelease() bool { return v.phase != absent || v.dev != absent }

// padded returns the epoch and the first parts of the release.
func (v version) padded(parts int) []int {
	return slices.Concat([]int{v.epoch}, v.release, make([]int, parts))[:parts+1]
}

func (v version) compareRelease(other version) int {
	parts := max(len(v.release), len(other.release))
	return slices.Compare(v.padded(parts), other.padded(parts))
}

// compare leaves out the local parts.
func (v version) compare(other version) int {
	return cmp.Or(v.compareRelease(other), slices.Compare(v.suffixes(), other.suffixes()))
}

func (v version) suffixes() []int {
	phase, dev := v.phase, v.dev
	if phase == absent && (v.post != absent || dev == absent) { // 1.0.dev1 comes before 1.0a1
		phase = math.MaxInt
	}
	if dev == absent {
		dev = math.MaxInt
	}
	return []int{phase, v.pre, v.post, dev}
}

// clause is one comparison of a version specifier, such as >=1.2.
type clause struct{ operator, operand string }

var clauseForm = regexp.MustCompile(`^\s*(===|==|~=|!=|<=|>=|<|>)\s*([\w.*+!-]+)\s*$`)

func parseClause(text string) (clause, bool) {
	found := clauseForm.FindStringSubmatch(text)
	if found == nil {
		return clause{}, false
	}
	_, valid := parseVersion(strings.TrimSuffix(found[2], ".*"))
	return clause{found[1], found[2]}, valid || found[1] == "==="
}

func (c clause) isExact() bool {
	return strings.HasPrefix(c.operator, "==") && !strings.HasSuffix(c.operand, "*")
}

// admits takes a pre-release like any other version, as pip does with one that is installed.
func (c clause) admits(text string) bool {
	operand, wildcard := strings.CutSuffix(c.operand, ".*")
	have, valid := parseVersion(text)
	want, _ := parseVersion(operand)
	if !valid || c.operator == "===" {
		return c.isExact() && strings.EqualFold(text, c.operand)
	}
	startsAlike := func(parts int) bool { return slices.Equal(have.padded(parts), want.padded(parts)) }
	order, sameRelease := have.compare(want), have.compareRelease(want) == 0
	switch c.operator {
	case "==", "!=":
		equal := order == 0 && (want.local == "" || want.local == have.local)
		if wildcard {
			equal = startsAlike(len(want.release))
		}
		return equal == (c.operator == "==")
	case "~=":
		return order >= 0 && startsAlike(len(want.release)-1)
	case "<=":
		return order <= 0
	case ">=":
		return order >= 0
	case "<":
		return order < 0 && (!sameRelease || want.isPreRelease() || !have.isPreRelease())
	}
	return order > 0 && (!sameRelease || want.post != absent || have.post == absent)
}
