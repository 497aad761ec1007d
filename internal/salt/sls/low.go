package sls

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
)

const (
	lastOrder = 1_000_000
	// namesPerOrder spreads the entries of names between one order and the next.
	namesPerOrder = 10_000
)

// draft is a chunk whose order is not yet a number.
type draft struct {
	*Chunk
	order    value.Value
	hasOrder bool
	nth      int // among names, from 1
}

func (c *compiler) chunks() []*Chunk {
	var drafts []draft
	for _, d := range c.kept() {
		first := len(drafts)
		for _, s := range d.states {
			if len(s.functions) == 1 {
				drafts = c.expand(drafts, s)
			}
			if len(drafts) > MaxStates {
				c.problems = append(c.problems, tooManyStates(s.place))
				return nil
			}
		}
		if len(drafts) > first {
			drafts[first].Warnings = d.warnings
		}
	}
	return sorted(drafts)
}

// expand appends the state's chunks: one, or one for each distinct entry of names.
func (c *compiler) expand(drafts []draft, s *state) []draft {
	d := s.owner
	base := draft{Chunk: &Chunk{
		ID: d.id, SLS: d.unit.name, IncludedFrom: d.unit.includedFrom, Module: s.module, Function: s.functions[0], Name: d.id,
		Args: value.NewDict(), Pos: d.pos(), ArgPos: make(map[string]diag.Pos, len(s.args)),
		Sensitive: s.sensitive || d.unit.source.Sensitive,
	}}
	var names []arg
	for a := range s.allArgs {
		base.set(a)
		if a.key == "names" {
			names = append(names, a)
		}
	}
	seen := map[string]bool{}
	for _, a := range names {
		items, _ := value.AsSequence(a.value)
		for _, item := range items {
			if len(drafts) > MaxStates || !c.spend(a.place, base.Args.Len()) {
				return drafts
			}
			if key := value.Repr(item); !seen[key] {
				seen[key] = true
				drafts = append(drafts, c.named(base, a.place, item, len(seen)))
			}
		}
	}
	if len(seen) == 0 {
		drafts = append(drafts, base)
	}
	return drafts
}

// named returns the chunk for one entry of names: a name, or a name with a list of its own arguments.
func (c *compiler) named(base draft, at place, entry value.Value, nth int) draft {
	chunk := *base.Chunk
	chunk.Args = chunk.Args.Copy()
	base.Chunk, base.nth = &chunk, nth
	var own value.Value
	if dict, _ := entry.(*value.Dict); dict.Len() > 0 {
		entry, own = dict.At(0)
		chunk.ArgPos = maps.Clone(chunk.ArgPos)
	}
	chunk.Name = value.Str(entry)
	items, valid := value.AsSequence(own)
	valid = (valid || own == nil) && entry != nil && value.Hashable(entry)
	for _, item := range items {
		dict, ok := item.(*value.Dict)
		valid = valid && ok
		for key, v := range dict.All() {
			base.set(arg{place: at, key: value.Str(key), value: v})
		}
	}
	if !valid {
		c.fail(at, "entry %d of names must be a name, or a name with a list of arguments", nth)
	}
	return base
}

func (d *draft) set(a arg) {
	d.Sensitive = d.Sensitive || a.unit.source.Sensitive
	switch a.key {
	case "order":
		d.order, d.hasOrder = a.value, true
		return
	case "state", "fun", "names":
	case "name":
		var isText bool
		d.Name, isText = a.value.(string)
		if !isText {
			d.Name = d.ID
		}
	default:
		d.Args.Set(a.key, a.value)
	}
	d.ArgPos[a.key] = a.pos()
}

func sorted(drafts []draft) []*Chunk {
	// Salt's bound lies up to 100 above the highest number, depending on the order in which it meets them.
	bound := 1
	for _, d := range drafts {
		if n, ok := value.AsInt(d.order); ok && n >= bound {
			bound = min(n, math.MaxInt-100) + 100
		}
	}
	chunks := make([]*Chunk, len(drafts))
	for i, d := range drafts {
		d.Order = d.number(float64(bound))
		chunks[i] = d.Chunk
	}
	slices.SortStableFunc(chunks, func(a, b *Chunk) int {
		if a.Order != b.Order {
			return cmp.Compare(a.Order, b.Order)
		}
		return strings.Compare(a.Module+a.Name+a.Function, b.Module+b.Name+b.Function)
	})
	return chunks
}

func (d draft) number(bound float64) float64 {
	order, isNumber := value.AsFloat(d.order)
	switch {
	case !d.hasOrder:
		return bound
	case d.order == "first":
		order = 0
	case d.order == "last":
		order = bound + lastOrder
	case !isNumber:
		order = bound
	}
	order += float64(d.nth) / namesPerOrder
	if order < 0 {
		order += bound + lastOrder
	}
	return order
}

// Lowstate returns the chunks as Salt's state.show_lowstate lists them.
func Lowstate(chunks []*Chunk) *value.List {
	list := value.NewList()
	for _, c := range chunks {
		low := value.NewDict("state", c.Module, "name", c.Name, "__sls__", c.SLS, "__env__", "base")
		if len(c.IncludedFrom) > 0 {
			low.Set("__sls_included_from__", value.Strings(c.IncludedFrom))
		}
		low.Set("__id__", c.ID)
		low.Update(c.Args)
		low.Set("order", c.Order)
		if c.Order == float64(int(c.Order)) {
			low.Set("order", int(c.Order))
		}
		low.Set("fun", c.Function)
		list.Items = append(list.Items, low)
	}
	return list
}
