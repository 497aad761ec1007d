package grains

import (
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// grain is a path within one top-level grain, which is being edited.
type grain struct {
	*file
	name   string
	path   []string
	before *value.Dict // has the top-level grain, if that existed
	now    *value.Dict // likewise
}

// open takes the name for one key if the delimiter is empty.
func open(env *state.Env, name, delimiter string) (*grain, error) {
	g := &grain{name: name, path: []string{name}, before: value.NewDict()}
	if delimiter != "" {
		g.path = strings.Split(name, delimiter)
	}
	if slices.Contains(g.path, "") {
		return nil, fmt.Errorf("%.80q names no grain", name)
	}
	var err error
	if g.file, err = readFile(env); err != nil {
		return nil, err
	}
	v, found, err := g.lookup(g.top())
	if found {
		g.before.Set(g.top(), v)
	}
	g.now = value.DeepCopy(g.before).(*value.Dict)
	return g, err
}

func (g *grain) top() string { return g.path[0] }

func (g *grain) whole() value.Value { return g.now.Get(g.top()) }

func (g *grain) get() (value.Value, bool) { return g.at(g.path) }

func (g *grain) at(path []string) (v value.Value, found bool) {
	v, found = g.now, true
	for i := 0; i < len(path) && found; i++ {
		v, found = value.Descend(v, path[i])
	}
	return v, found
}

// save proposes the file, and reports whether the grain has changed.
func (g *grain) save() (bool, error) {
	v, exists := g.now.Lookup(g.top())
	changed := !value.Equal(g.before, g.now)
	if changed {
		if err := g.write(g.top(), v, exists); err != nil {
			return false, err
		}
	}
	return changed, nil
}

func isCollection(v value.Value) bool {
	_, isList := value.AsSequence(v)
	_, isMapping := v.(*value.Dict)
	return isList || isMapping
}

func (g *grain) set(v value.Value, force bool) error {
	v, err := g.storable(v)
	if err != nil {
		return err
	}
	switch old, found := g.get(); {
	case found && value.Equal(old, v):
		return nil
	case force || old == nil:
	case isCollection(old):
		return fmt.Errorf("the grain %s is a list or a mapping; replace it with force: True", g.name)
	case isCollection(v):
		return fmt.Errorf("the grain %s exists, and the new value is a list or a mapping; replace it with force: True", g.name)
	}
	return g.put(v, force)
}

// put works from the end of the path upwards. As in Salt, a list on the way holds mappings of one key each.
func (g *grain) put(v value.Value, force bool) error {
	for last := len(g.path) - 1; last >= 0; last-- {
		key := g.path[last]
		parent, found := g.at(g.path[:last])
		switch parent := parent.(type) {
		case *value.Dict:
			parent.Set(key, v)
			return nil
		case *value.List:
			at := slices.IndexFunc(parent.Items, func(item value.Value) bool { return value.Equal(item, key) || holdsKey(item, key) })
			if at < 0 {
				parent.Items = append(parent.Items, value.NewDict(key, v))
			} else if mapping, ok := parent.Items[at].(*value.Dict); ok {
				mapping.Set(key, v)
			} else {
				parent.Items[at] = value.NewDict(key, v)
			}
			return nil
		}
		if found && !force && !value.Equal(parent, key) {
			return fmt.Errorf("%s is no mapping, and so cannot hold %s; replace it with force: True", strings.Join(g.path[:last], ":"), key)
		}
		v = value.NewDict(key, v)
	}
	return nil
}

func holdsKey(item value.Value, key string) bool {
	mapping, _ := item.(*value.Dict)
	return mapping.Has(key)
}

func (g *grain) remove(force bool) error {
	old, found := g.get()
	if !found {
		return nil
	}
	if isCollection(old) && !force {
		return fmt.Errorf("the grain %s is a list or a mapping; remove it with force: True", g.name)
	}
	key := g.path[len(g.path)-1]
	parent, _ := g.at(g.path[:len(g.path)-1])
	if mapping, ok := parent.(*value.Dict); ok {
		mapping.Delete(key)
	} else if list, ok := parent.(*value.List); ok {
		list.Items = slices.DeleteFunc(list.Items, func(item value.Value) bool {
			if !holdsKey(item, key) {
				return false
			}
			item.(*value.Dict).Delete(key)
			return !value.Truth(item)
		})
	}
	if _, found := g.get(); found {
		return fmt.Errorf("%s is an item of a list; remove it by its value, with grains.list_absent", g.name)
	}
	return nil
}

func (g *grain) list(convert bool) ([]value.Value, error) {
	old, _ := g.get()
	items, isList := value.AsSequence(old)
	switch {
	case isList || old == nil:
		return slices.Clone(items), nil
	case convert:
		return []value.Value{old}, nil
	}
	return nil, fmt.Errorf("the grain %s is not a list", g.name)
}

func among(items []value.Value, v value.Value) bool {
	return slices.ContainsFunc(items, func(item value.Value) bool { return value.Equal(item, v) })
}

// add appends those of the values that the list lacks.
func (g *grain) add(values []value.Value, convert bool) error {
	items, err := g.list(convert)
	if err != nil {
		return err
	}
	for _, v := range values {
		if v, err = g.storable(v); err != nil {
			return err
		} else if !among(items, v) {
			items = append(items, v)
		}
	}
	return g.put(value.NewList(items...), false)
}

// drop returns those of the values that the list had.
func (g *grain) drop(values []value.Value) ([]value.Value, error) {
	items, err := g.list(false)
	dropped := slices.DeleteFunc(values, func(v value.Value) bool { return !among(items, v) })
	if len(dropped) == 0 {
		return nil, err
	}
	return dropped, g.put(value.NewList(slices.DeleteFunc(items, func(item value.Value) bool { return among(dropped, item) })...), false)
}
