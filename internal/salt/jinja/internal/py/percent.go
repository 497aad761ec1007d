package py

import (
	"regexp"
	"strings"

	"kmaster/internal/salt/value"
)

var percentSyntax = regexp.MustCompile(`^%(\([^)]*\))?([-+ #0]*)(\*|\d*)(\.\*|\.\d*)?[hlL]?([diouxXeEfFgGcrsa])`)

// Percent is layout % operand.
func Percent(layout, operand Value) Value {
	p := percent{operand: operand, unused: []Value{operand}, escape: IsMarkup(layout)}
	if tuple, ok := operand.(value.Tuple); ok {
		p.unused = tuple
	}
	var out Builder
	for rest := value.Str(layout); rest != ""; {
		size := strings.IndexByte(rest, '%')
		switch {
		case size != 0:
			if size < 0 {
				size = len(rest)
			}
			out.Add(rest[:size])
		case strings.HasPrefix(rest, "%%"):
			size = 2
			out.Add("%")
		default:
			parts := percentSyntax.FindStringSubmatch(rest)
			if parts == nil {
				Raise("unsupported or incomplete format %.3q", rest)
			}
			size = len(parts[0])
			out.Add(p.conversion(parts[1], parts[2], parts[3], parts[4], parts[5][0]))
		}
		rest = rest[size:]
	}
	switch operand.(type) {
	case *value.Dict, *value.List, Range:
		// Python takes anything with keys or indexes for a mapping, which need not be used.
	default:
		if len(p.unused) > 0 {
			Raise("not all arguments converted during string formatting")
		}
	}
	return Like(layout, out.String())
}

type percent struct {
	operand Value
	unused  []Value
	escape  bool
}

func (p *percent) next() Value {
	if len(p.unused) == 0 {
		Raise("not enough arguments for format string")
	}
	v := p.unused[0]
	p.unused = p.unused[1:]
	return v
}

func (p *percent) number(text string) int {
	if text != "*" {
		return specNumber(text, 0)
	}
	number, ok := value.AsInt(p.next())
	if !ok {
		Raise("* in a format needs an integer")
	}
	value.CheckText(int(min(magnitude(number), value.MaxText+1)))
	return number
}

func (p *percent) selectKey(key string) {
	dict, ok := p.operand.(*value.Dict)
	if !ok {
		Defined(p.operand)
		Raise("format requires a mapping")
	}
	v, ok := dict.Lookup(key)
	if !ok {
		Check(Missing(dict, key).Err())
	}
	p.unused = []Value{v}
}

func (p *percent) conversion(key, flags, size, precision string, verb byte) string {
	if key != "" {
		p.selectKey(key[1 : len(key)-1])
	}
	s := spec{fill: " ", align: '>', alternate: strings.Contains(flags, "#"), size: p.number(size), precision: -1, verb: verb}
	if precision != "" {
		s.precision = max(0, p.number(precision[1:]))
	}
	if strings.Contains(flags, "-") || s.size < 0 {
		s.align, s.size = '<', max(s.size, -s.size)
	}
	v := p.next()
	switch {
	case verb == 's' && p.escape:
		return s.text(string(Escape(v)))
	case verb == 's' || verb == 'r' || verb == 'a':
		return s.text(convert(v, verb))
	case verb == 'c' && IsString(v) && Len(v) == 1:
		return pad("", Str(v), s.size, s.fill, s.align)
	}
	return s.percentNumber(v, flags)
}

func (s spec) percentNumber(v Value, flags string) string {
	if strings.Contains(flags, "0") && s.align == '>' && s.verb != 'c' {
		s.fill, s.align = "0", '='
	}
	for _, sign := range []string{" ", "+"} {
		if strings.Contains(flags, sign) {
			s.sign = sign
		}
	}
	number, isNumber := value.AsFloat(v)
	integer, isInteger := value.AsInt(v)
	switch {
	case isNumber && strings.IndexByte("eEfFgG", s.verb) >= 0:
		return s.float(number)
	case isInteger:
		return s.integer(integer)
	case isNumber && strings.IndexByte("diu", s.verb) >= 0:
		return s.integer(Truncate(number))
	}
	Defined(v)
	panic(Error("%%%c format: cannot take a value of type %s", s.verb, value.TypeName(v)))
}
