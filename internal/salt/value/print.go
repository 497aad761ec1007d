package value

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Str is Python's str(v).
func Str(v Value) string {
	if text, ok := AsString(v); ok {
		return text
	}
	if strict, ok := v.(Strict); ok {
		return strict.Str()
	}
	return Repr(v)
}

// Repr is Python's repr(v), with every mapping in braces.
func Repr(v Value) string {
	var p printer
	p.print(v)
	return p.String()
}

// OrderedRepr is like Repr, but spells an ordered mapping as OrderedDict([...]).
func OrderedRepr(v Value) string {
	p := printer{showOrdered: true}
	p.print(v)
	return p.String()
}

type printer struct {
	strings.Builder
	walk        Walk
	showOrdered bool
	// open holds the values being printed whose items had to be copied first. A cycle must not do so each time round.
	open []Value
}

func (p *printer) copied(owner Value, opening string, items []Value, closing string) {
	if slices.Contains(p.open, owner) {
		panic(errTooDeep)
	}
	p.open = append(p.open, owner)
	p.items(opening, items, closing)
	p.open = p.open[:len(p.open)-1]
}

func (p *printer) print(v Value) {
	switch v := v.(type) {
	case nil:
		p.WriteString("None")
	case bool:
		if v {
			p.WriteString("True")
		} else {
			p.WriteString("False")
		}
	case int:
		p.WriteString(strconv.Itoa(v))
	case float64:
		p.WriteString(formatFloat(v))
	case string, Secret, Markup:
		p.quote(Str(v))
	case *List:
		p.items("[", v.Items, "]")
	case Tuple:
		if len(v) == 1 {
			p.items("(", v, ",)")
		} else {
			p.items("(", v, ")")
		}
	case *Dict:
		p.dict(v)
	case Wrapper:
		before, inner, after := v.Wrapped()
		p.copied(v, before, []Value{inner}, after)
	case Foreign:
		p.WriteString(v.Repr())
	}
	CheckText(p.Len())
}

func (p *printer) items(opening string, items []Value, closing string) {
	p.walk.Enter(len(items))
	defer p.walk.Leave()
	p.WriteString(opening)
	for i, item := range items {
		if i > 0 {
			p.WriteString(", ")
		}
		p.print(item)
	}
	p.WriteString(closing)
}

func (p *printer) dict(d *Dict) {
	if p.showOrdered && d != nil && d.Ordered {
		if d.Len() == 0 {
			p.WriteString("OrderedDict()")
		} else {
			p.copied(d, "OrderedDict([", d.Pairs(), "])")
		}
		return
	}
	p.walk.Enter(d.Len())
	defer p.walk.Leave()
	p.WriteByte('{')
	for i := range d.Len() {
		if i > 0 {
			p.WriteString(", ")
		}
		key, v := d.At(i)
		p.print(key)
		p.WriteString(": ")
		p.print(v)
	}
	p.WriteByte('}')
}

func (p *printer) quote(text string) {
	mark := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		mark = '"'
	}
	p.WriteRune(mark)
	for _, r := range text {
		CheckText(p.Len())
		switch {
		case r == mark || r == '\\':
			p.WriteByte('\\')
			p.WriteRune(r)
		case r == '\n':
			p.WriteString(`\n`)
		case r == '\r':
			p.WriteString(`\r`)
		case r == '\t':
			p.WriteString(`\t`)
		case unicode.IsPrint(r):
			p.WriteRune(r)
		case r < 0x100:
			fmt.Fprintf(p, `\x%02x`, r)
		case r < 0x10000:
			fmt.Fprintf(p, `\u%04x`, r)
		default:
			fmt.Fprintf(p, `\U%08x`, r)
		}
	}
	p.WriteRune(mark)
}

func formatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size >= 1e16 || (size < 1e-4 && size != 0):
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}
