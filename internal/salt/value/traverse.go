package value

import (
	"slices"
	"strconv"
	"strings"
)

// Traverse follows a path such as "a:0:b" through mappings and lists, as Salt's pillar.get does.
// An empty delimiter leaves the path whole.
func Traverse(v Value, path, delimiter string) (Value, bool) {
	if delimiter == "" {
		return Descend(v, path)
	}
	for key := range strings.SplitSeq(path, delimiter) {
		var ok bool
		if v, ok = Descend(v, key); !ok {
			return nil, false
		}
	}
	return v, true
}

// Descend takes one step of Traverse. In a mapping, a text key also finds the number or boolean that it spells.
// In a list, the key is looked up in each mapping of the list first, and is an index otherwise.
func Descend(v, key Value) (Value, bool) {
	text, isText := AsString(key)
	switch v := v.(type) {
	case *Dict:
		if found, ok := v.Lookup(key); ok || !isText {
			return found, ok
		}
		if typed, ok := spelledKey(text); ok {
			return v.Lookup(typed)
		}
	case *List:
		if index, err := strconv.Atoi(strings.TrimSpace(text)); err == nil {
			key = index
		}
		return descendList(v.Items, key)
	}
	return nil, false
}

func descendList(items []Value, key Value) (Value, bool) {
	for _, item := range items {
		if dict, ok := item.(*Dict); ok {
			if found, ok := dict.Lookup(key); ok {
				return found, true
			}
		}
	}
	index, ok := key.(int)
	if index < 0 {
		index += len(items)
	}
	if !ok || index < 0 || index >= len(items) {
		return nil, false
	}
	return items[index], true
}

func spelledKey(text string) (Value, bool) {
	switch text {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return false, true
	case "None", "null", "Null", "NULL", "~":
		return nil, true
	}
	if strings.Trim(text, "+-.0123456789") != "" {
		return nil, false
	}
	if number, err := strconv.Atoi(text); err == nil {
		return number, true
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil
}

// Merge merges src into dst deeply, in place, as Salt's dictupdate.update does. Values taken from src are shared,
// not copied. Lists are replaced, unless mergeLists is set: then the items that dst lacks are added.
func Merge(dst, src *Dict, mergeLists bool) { new(Walk).Merge(dst, src, mergeLists) }

// Merge is the function Merge, within w.
func (w *Walk) Merge(dst, src *Dict, mergeLists bool) {
	w.Enter(src.Len())
	defer w.Leave()
	w.visit(0, src.Len())
	for i := range src.Len() {
		key, incoming := src.transfer(i, dst)
		var present Value
		if at := dst.find(key); at >= 0 {
			_, present = dst.transfer(at, dst)
		}
		switch present := present.(type) {
		case *Dict:
			if dict, ok := incoming.(*Dict); ok {
				w.Merge(present, dict, mergeLists)
				continue
			}
		case *List:
			if list, ok := incoming.(*List); ok && mergeLists {
				incoming = w.union(present, list)
			}
		}
		dst.Set(key, incoming)
	}
	if w.Grown != nil {
		w.Grown(dst)
	}
}

func (w *Walk) union(present, incoming *List) *List {
	items := w.copyItems(present.Items, nil)
	for _, item := range incoming.Items {
		w.visit(1, 0)
		if !slices.ContainsFunc(present.Items, func(other Value) bool { return w.equal(item, other) }) {
			items = append(items, item)
		}
	}
	list := &List{Items: items}
	if w.Grown != nil {
		w.Grown(list)
	}
	return list
}
