package target

import (
	"fmt"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/python/re"
	"kmaster/internal/salt/value"
)

// maxQueryParts bounds the ways in which a query can be split into a path and a pattern.
const maxQueryParts = 32

// query is a path and a pattern, such as os:Deb*. The pattern may itself hold the delimiter, so every split is tried.
type query struct {
	parts     []string
	delimiter string
	tests     []textMatcher // tests[i] has parts[i:] as its pattern; nil if that does not compile
}

type textMatcher func(meter *budget.Meter, text string) (bool, error)

func newQuery(matcher, expr, delimiter string) (*query, error) {
	q := &query{parts: strings.Split(expr, delimiter), delimiter: delimiter}
	if len(q.parts) < 2 || delimiter == "" {
		return nil, fmt.Errorf("%.100q needs a key and a value, such as os%sDebian", expr, delimiter)
	}
	if len(q.parts) > maxQueryParts {
		return nil, diag.Errorf(diag.PastLimit, "", "it is past the limit of %d keys in a path", maxQueryParts)
	}
	q.tests = make([]textMatcher, len(q.parts))
	var invalid error
	valid := false
	for i := 1; i < len(q.parts); i++ {
		if t, err := textTest(matcher, q.join(i, len(q.parts))); err != nil {
			invalid = err
		} else {
			q.tests[i], valid = t, true
		}
	}
	if !valid {
		return nil, invalid
	}
	return q, nil
}

func textTest(matcher, pattern string) (textMatcher, error) {
	lower := strings.ToLower(pattern)
	switch {
	case strings.HasSuffix(matcher, "_pcre"):
		return regexpTest(pattern, re.IgnoreCase)
	case strings.HasSuffix(matcher, "_exact"):
		return func(_ *budget.Meter, text string) (bool, error) { return strings.ToLower(text) == lower, nil }, nil
	}
	return func(meter *budget.Meter, text string) (bool, error) {
		return fnmatch.MatchWhile(meter.Check, lower, strings.ToLower(text)), nil
	}, nil
}

func (q *query) join(from, to int) string { return strings.Join(q.parts[from:to], q.delimiter) }

func (q *query) match(meter *budget.Meter, data *value.Dict) (bool, error) {
	s := search{query: q, meter: meter}
	found := s.below(data, 0)
	return found && s.err == nil, s.err
}

// search is one evaluation of a query. An error counts as a match, which ends the search.
type search struct {
	*query
	meter *budget.Meter
	tried map[attempt]bool // deep data offers many routes to the same place
	err   error
}

type attempt struct {
	dict *value.Dict
	from int
}

// below reports whether some split of parts[from:] leads to a matching value in data.
func (s *search) below(data *value.Dict, from int) bool {
	for split := len(s.parts) - 1; split > from; split-- {
		path := s.join(from, split)
		if path == "*" {
			if s.inDict(data, from) {
				return true
			}
		} else if v, ok := value.Traverse(data, path, s.delimiter); ok && s.inValue(v, split) {
			return true
		}
	}
	return false
}

func (s *search) inValue(v value.Value, from int) bool {
	if dict, ok := v.(*value.Dict); ok {
		return dict.Len() > 0 && s.inDict(dict, from)
	}
	items, ok := value.AsSequence(v)
	if !ok {
		return s.inText(v, from)
	}
	for _, item := range items {
		if dict, ok := item.(*value.Dict); ok && s.inDict(dict, from) || s.inText(item, from) {
			return true
		}
	}
	return false
}

func (s *search) inDict(dict *value.Dict, from int) bool {
	if s.tried[attempt{dict, from}] {
		return false
	}
	if s.tried == nil {
		s.tried = map[attempt]bool{}
	}
	s.tried[attempt{dict, from}] = true
	anyKey := s.parts[from] == "*" && from+1 < len(s.parts)
	if anyKey {
		from++
	}
	if pattern := s.join(from, len(s.parts)); pattern == "*" || dict.Has(pattern) || s.below(dict, from) {
		return true
	}
	if anyKey {
		for _, v := range dict.All() {
			if s.inValue(v, from) {
				return true
			}
		}
	}
	return false
}

func (s *search) inText(v value.Value, from int) (found bool) {
	s.meter.Check()
	if s.tests[from] != nil {
		found, s.err = s.tests[from](s.meter, value.Str(v))
	}
	return found || s.err != nil
}
