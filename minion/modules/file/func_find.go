package file

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

// maxFound bounds the answer of file.find.
const maxFound = 100_000

type findFunc struct {
	textPath
	Actions []value.Value `arg:"*"`
	findConditions
	MinDepth int    `arg:"mindepth"`
	MaxDepth *int   `arg:"maxdepth"`
	Print    string `arg:"print"`
}

// entry is a path that file.find has come to. As in Salt, info describes what a link leads to.
type entry struct {
	path string
	info host.Info
}

func (e entry) name() string { return e.path[strings.LastIndexByte(e.path, '/')+1:] }

var findColumns = []string{"path", "name", "size", "type", "mode", "mtime", "user", "group", "md5"}

func (f *findFunc) columns() ([]string, error) {
	for _, action := range f.Actions {
		if action != "print" {
			return nil, arguments.Unsupported(value.Str(action), "file.find only reads; remove files with file.remove or the state file.tidied")
		}
	}
	columns := words(cmp.Or(f.Print, "path"))
	for _, column := range columns {
		if !slices.Contains(findColumns, column) {
			return nil, arguments.Invalid("print", "%q is not one of %s", column, strings.Join(findColumns, ", "))
		}
	}
	return columns, nil
}

func (f *findFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	view := env.Host.View()
	pattern, err := absolutePath(ctx, env, f.Path)
	if err != nil {
		return nil, err
	}
	columns, err := f.columns()
	if err != nil {
		return nil, err
	}
	conditions, err := f.compile(ctx, view)
	if err != nil {
		return nil, err
	}
	var found []value.Value
	visit := func(name string, info host.Info, depth int) (bool, error) {
		e, deeper := entry{name, followed(view, name, info)}, f.MaxDepth == nil || depth < *f.MaxDepth
		if depth < f.MinDepth {
			return deeper, nil
		}
		for _, holds := range conditions {
			if ok, err := holds(e); err != nil || !ok {
				return deeper, err
			}
		}
		if len(found) == maxFound {
			return false, fmt.Errorf("more than %d paths match; give more conditions", maxFound)
		}
		row, err := e.row(ctx, env, columns)
		if err == nil {
			found = append(found, row)
		}
		return deeper, err
	}
	for top := range matchingPaths(view, pattern) {
		if strings.HasSuffix(pattern, "/") && top != "/" {
			top += "/"
		}
		if err := visitTree(ctx, view, top, visit); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(found, func(a, b value.Value) int {
		order, _ := value.Compare(a, b) // an owner's number and a name have no order
		return order
	})
	return value.NewList(found...), nil
}

// visitTree follows a link only at the top.
func visitTree(ctx context.Context, view host.View, top string, visit func(string, host.Info, int) (bool, error)) error {
	deeper := false
	info, err := view.Lstat(top)
	if err == nil {
		deeper, err = visit(top, info, 0)
	}
	if err == nil && deeper && followed(view, top, info).IsDir() {
		err = descend(ctx, view, top, 1, visit)
	}
	if host.IsMissing(err) {
		return nil
	}
	return err
}

// row gives one column alone, and several as a list.
func (e entry) row(ctx context.Context, env *hostfunc.Env, columns []string) (value.Value, error) {
	cells := make([]value.Value, len(columns))
	for i, column := range columns {
		var err error
		if cells[i], err = e.cell(ctx, env, column); err != nil {
			return nil, err
		}
	}
	if len(cells) == 1 {
		return cells[0], nil
	}
	return value.NewList(cells...), nil
}

func (e entry) cell(ctx context.Context, env *hostfunc.Env, column string) (value.Value, error) {
	switch column {
	case "path":
		return e.path, nil
	case "name":
		return e.name(), nil
	case "size":
		return int(e.info.Size), nil
	case "type":
		return fileTypes[e.info.Mode.Type()].letter, nil
	case "mode":
		return int(e.info.Mode.Perm()), nil
	case "mtime":
		return int(e.info.Modified.Unix()), nil
	case "user":
		return userAttribute(ctx, env.Host.View(), e.info), nil
	case "group":
		return groupAttribute(ctx, env.Host.View(), e.info), nil
	}
	if !e.info.IsFile() {
		return "", nil
	}
	return (&getHashFunc{textPath{e.path}, column}).Read(ctx, env)
}
