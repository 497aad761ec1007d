package pip

import (
	"regexp"
	"strings"
)

var markerToken = regexp.MustCompile(`"[^"]*"|'[^']*'|[<>=!~]+|[\w.]+|\S`)

// marker evaluates an environment marker of PEP 508, such as python_version < "3.9".
type marker struct {
	tokens    []string
	variables map[string]string
	extra     string
	faulty    bool
}

// holds also reports whether the text could be read. An empty one holds.
func holds(text string, variables map[string]string, extra string) (result, valid bool) {
	m := marker{tokens: markerToken.FindAllString(text, -1), variables: variables, extra: extra}
	if len(m.tokens) == 0 {
		return true, true
	}
	const longest = 1000 // bounds the recursion
	result = len(m.tokens) < longest && m.either()
	return result, !m.faulty && len(m.tokens) == 0
}

func (m *marker) next() (token string) {
	if len(m.tokens) == 0 {
		m.faulty = true
		return ""
	}
	token, m.tokens = m.tokens[0], m.tokens[1:]
	return token
}

func (m *marker) take(token string) bool {
	return len(m.tokens) > 0 && m.tokens[0] == token && m.next() != ""
}

func (m *marker) either() bool {
	result := m.both()
	for m.take("or") {
		result = m.both() || result
	}
	return result
}

func (m *marker) both() bool {
	result := m.comparison()
	for m.take("and") {
		result = m.comparison() && result
	}
	return result
}

func (m *marker) comparison() bool {
	if m.take("(") {
		result := m.either()
		m.faulty = !m.take(")") || m.faulty
		return result
	}
	first, negated, operator, second := m.next(), m.take("not"), m.next(), m.next()
	left, right := m.operand(first), m.operand(second)
	if first == "extra" || second == "extra" {
		left, right = normalize(left), normalize(right)
	}
	if operator == "in" {
		return strings.Contains(right, left) != negated
	}
	if _, isVersion := parseVersion(left); isVersion {
		if c, valid := parseClause(operator + right); valid {
			return c.admits(left)
		}
	}
	order := strings.Compare(left, right)
	result, known := map[string]bool{"==": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0}[operator]
	m.faulty = m.faulty || !known || negated
	return result
}

func (m *marker) operand(token string) string {
	switch {
	case token == "extra":
		return m.extra
	case len(token) > 1 && (token[0] == '"' || token[0] == '\''):
		return token[1 : len(token)-1]
	}
	text, known := m.variables[strings.ReplaceAll(token, ".", "_")]
	m.faulty = m.faulty || !known
	return text
}
