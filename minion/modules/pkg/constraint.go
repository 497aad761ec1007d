package pkg

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/python/fnmatch"
)

// constraint is the versions that will do. With no conditions, any will.
type constraint struct {
	text        string
	latest      bool
	conditions  []condition
	ignoreEpoch *bool
	compare     func(a, b string) int
}

type condition struct{ operator, version string }

var conditionSyntax = regexp.MustCompile(`^\s*(<=|>=|==|!=|<<|>>|<|>|=|)\s*([[:alnum:]*][\w.+~:^*?-]*)\s*$`)

func parseConstraint(text string, ignoreEpoch *bool, compare func(a, b string) int) (constraint, error) {
	text = strings.TrimSpace(text)
	c := constraint{text: text, latest: strings.EqualFold(text, "latest"), ignoreEpoch: ignoreEpoch, compare: compare}
	if c.latest || text == "" {
		return c, nil
	}
	for part := range strings.SplitSeq(text, ",") {
		found := conditionSyntax.FindStringSubmatch(part)
		if found == nil || (fnmatch.IsPattern(found[2]) && strings.ContainsAny(found[1], "<>")) {
			return c, fmt.Errorf("%q is not a version; write one such as 1.2-3, 1.2* or '>=1.2,<2'", text)
		}
		c.conditions = append(c.conditions, condition{found[1], found[2]})
	}
	return c, nil
}

// orNewer turns each exact version into a lower bound.
func (c constraint) orNewer() constraint {
	c.conditions = slices.Clone(c.conditions)
	for i, cond := range c.conditions {
		if strings.Trim(cond.operator, "=") == "" {
			c.conditions[i] = condition{">=", strings.TrimRight(cond.version, ".-*")}
		}
	}
	return c
}

// allows reports whether a version will do. The empty version, of a package that is not installed, never does.
func (c constraint) allows(version string) bool {
	for _, cond := range c.conditions {
		have, bound := version, cond.version
		if ignore := c.ignoreEpoch; (ignore == nil && !strings.Contains(bound, ":")) || (ignore != nil && *ignore) {
			have, bound = withoutEpoch(have), withoutEpoch(bound)
		}
		order := c.compare(have, bound)
		equal := fnmatch.Match(bound, have) || (order == 0 && !fnmatch.IsPattern(bound))
		holds := map[string]bool{
			"": equal, "=": equal, "==": equal, "!=": !equal,
			"<": order < 0, "<<": order < 0, "<=": order <= 0, ">": order > 0, ">>": order > 0, ">=": order >= 0,
		}
		if !holds[cond.operator] {
			return false
		}
	}
	return version != ""
}

// pick returns the preferred version if it will do, or else the newest that will, or else "".
func (c constraint) pick(available offer) string {
	if len(c.conditions) == 0 || c.allows(available.candidate) {
		return available.candidate
	}
	best := ""
	for _, version := range available.versions {
		if c.allows(version) && (best == "" || c.compare(version, best) > 0) {
			best = version
		}
	}
	return best
}

func withoutEpoch(version string) string { return version[strings.IndexByte(version, ':')+1:] }
