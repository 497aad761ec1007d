package offline

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"kmaster/internal/api/inventory"
	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/modules"
	"kmaster/minion/preview"
)

var callKeys = []string{"fun", "args", "kwargs", "return", "absent"}

// hostModules are the modules that ask about the host. Every node has them, so their existence needs no answer.
var hostModules = sync.OnceValue(func() map[string]bool {
	found := map[string]bool{}
	for _, function := range modules.Functions().Names() {
		if module, _, _ := strings.Cut(function, "."); preview.Answers(function) {
			found[module] = true
		}
	}
	return found
})

// Calls is a render.Host made of recorded answers. It never guesses one, and runs nothing. The zero Calls has none.
type Calls struct {
	answers map[string]value.Value
	exists  map[string]bool
}

// ReadCalls reads a list of {fun, args, kwargs, return} and {fun, absent: true}.
func ReadCalls(file tree.File) (Calls, error) {
	root, err := readData(file)
	if err != nil {
		return Calls{}, err
	}
	if root.Value != nil && !root.IsList() {
		return Calls{}, diag.At(diag.Pos{File: file.Origin, Line: root.Line}, "the calls must be a list of {fun, args, kwargs, return}")
	}
	calls := Calls{map[string]value.Value{}, map[string]bool{}}
	var problems diag.List
	for i, item := range root.Children {
		if err := calls.add(item); err != nil {
			problems = append(problems, diag.At(diag.Pos{File: file.Origin, Line: item.Line}, "entry %d: %v", i+1, err))
		}
	}
	return calls, problems.Err()
}

func readData(file tree.File) (codec.YAMLNode, error) {
	source, err := render.Data(file, nil)
	if err != nil {
		return codec.YAMLNode{}, err
	}
	return source.Parse(codec.ParseOptions{})
}

func (c Calls) add(item codec.YAMLNode) error {
	entry, _ := item.Value.(*value.Dict)
	for key := range entry.All() {
		if name := value.Str(key); !slices.Contains(callKeys, name) {
			return fmt.Errorf("there is no key %q%s", name, suggest.DidYouMean(name, callKeys))
		}
	}
	function, named := entry.Get("fun").(string)
	args, isList := value.AsSequence(entry.Get("args"))
	kwargs, isDict := entry.Get("kwargs").(*value.Dict)
	absent := value.Truth(entry.Get("absent"))
	if !named || absent == entry.Has("return") || !isList && entry.Has("args") || !isDict && entry.Has("kwargs") {
		return fmt.Errorf("it needs fun, and either `absent: true` or return, with args as a list and kwargs as a mapping")
	}
	key, err := callText(render.Call{Function: function, Args: args, Kwargs: kwargs})
	if err != nil {
		return err
	}
	exists, seen := c.exists[function]
	if answer, answered := c.answers[key]; seen && exists == absent || answered && !value.Equal(answer, entry.Get("return")) {
		return fmt.Errorf("it contradicts an earlier entry for %s", function)
	}
	c.exists[function], c.answers[key] = !absent, entry.Get("return")
	return nil
}

// callText is the start of a call's entry, which also serves as its key.
func callText(call render.Call) (string, error) {
	args, err := codec.JSON(value.NewList(call.Args...), codec.JSONOptions{SortKeys: true})
	if err != nil {
		return "", err
	}
	kwargs, err := codec.JSON(call.Kwargs.Copy(), codec.JSONOptions{SortKeys: true})
	return fmt.Sprintf(`{"fun": %q, "args": %s, "kwargs": %s`, call.Function, args, kwargs), err
}

// Call implements render.Host.
func (c Calls) Call(_ context.Context, call render.Call) (value.Value, error) {
	key, err := callText(call)
	if err != nil {
		return nil, err
	}
	if answer, ok := c.answers[key]; ok {
		return value.DeepCopy(answer), nil
	}
	// An inventory has only a hash of the arguments.
	arguments, err := inventory.ArgumentsOf(call.Function, call.Args, call.Kwargs)
	if err != nil {
		return nil, err
	}
	hidden, _ := callText(render.Call{Function: call.Function, Args: []value.Value{arguments.Hidden()}}) // a text always encodes
	answer, ok := c.answers[hidden]
	if !ok {
		hint := diag.Hint("add to the list in the --calls file: " + key + `, "return": ...}`)
		return nil, diag.Errorf(diag.Unanswered, "", "only a node can answer this%s", hint)
	}
	return arguments.Restore(answer), nil
}

// Has implements render.Host.
func (c Calls) Has(function string) (bool, error) {
	if exists, known := c.exists[function]; known {
		return exists, nil
	}
	if module, _, _ := strings.Cut(function, "."); hostModules()[module] {
		return true, nil
	}
	return false, fmt.Errorf(`the function %s is not known offline; if a node has it, add to the list in the --calls file `+
		`{"fun": %[1]q, "args": [...], "kwargs": {}, "return": ...}, or else {"fun": %[1]q, "absent": true}`, function)
}
