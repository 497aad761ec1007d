package jinja

import (
	"cmp"
	"slices"
	"strings"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/jinja/internal/syntax"
	"kmaster/internal/salt/value"
)

// These pass placeholders on as they are, and choose nothing by them.
var (
	carryingFilters = strings.Fields(`json tojson yaml python yaml_encode yaml_dquote yaml_squote dict_to_sls_yaml_params load_yaml load_json
		load_text string safe quote trim indent join format replace default d list items sort dictsort unique reverse
		set_dict_key_value update_dict_key_value append_dict_key_value extend_dict_key_value`)
	carryingCalls = strings.Fields(`dict namespace keys values items copy update setdefault append insert extend format join strip`)
)

func (u *Unknowns) arguments(o *operands, node *syntax.Args) Args {
	evaluated := *node
	if node.Star != nil {
		spread := o.eval(node.Star)
		dependOn(u.Of(spread))
		evaluated.Star = constant(node.Star, spread)
	}
	args := o.arguments(&evaluated)
	o.values = append(append(o.values, args.Positional...), args.Keywords.Values()...)
	return args
}

func (u *Unknowns) filter(o *operands, node *syntax.Filter) value.Value {
	operand, args := o.of(node.Operand), u.arguments(o, &node.Args)
	dependOn(u.Whole(operand))
	if !slices.Contains(carryingFilters, node.Name) {
		dependOn(u.In(o.values...))
	} else if node.Name == "replace" && len(args.Positional) > 0 {
		dependOn(u.Of(args.Positional[0]))
	}
	if strings.HasSuffix(node.Name, "_dict_key_value") {
		u.saveAll(operand)
	}
	o.line = node.Start()
	return u.inspectable(operand, o.Filter(node.Name, operand, args))
}

// inspectable turns a view or an iterator into a list if it may hold a placeholder, which In would miss.
func (u *Unknowns) inspectable(source, result value.Value) value.Value {
	if isSequenceKind(result) && u.In(source) != "" {
		return listed(result)
	}
	return result
}

func (u *Unknowns) call(o *operands, node *syntax.Call) value.Value {
	callee := o.of(node.Callee)
	args := u.arguments(o, &node.Args)
	o.line = node.Start()
	dependOn(u.Of(callee))
	switch callee := callee.(type) {
	case *py.Function:
		return u.builtin(o, callee, args)
	case *macro:
		// An unknown test would never end a recursion.
		if began, running := u.running[callee]; running && began != u.branchRun {
			dependOn(cmp.Or(u.last, AnyKey))
		} else if !running {
			if u.running == nil {
				u.running = map[*macro]*branchRun{}
			}
			u.running[callee] = u.branchRun
			defer delete(u.running, callee)
		}
	case *Func: // it handles unknown arguments itself
		u.caller = o.frame
		u.saveAll(value.Tuple(o.values))
	default:
		dependOn(u.In(o.values...))
	}
	return o.Invoke(callee, args)
}

// builtin calls a method or a global function.
func (u *Unknowns) builtin(o *operands, function *py.Function, args Args) value.Value {
	owner, name := function.Owner, function.Name
	o.values[0] = owner
	var first value.Value
	if len(args.Positional) > 0 {
		first = args.Positional[0]
	}
	dict, isDict := owner.(*value.Dict)
	if name != "get" {
		u.save(owner)
	}
	switch input := u.Whole(first); {
	case name == "update" && input != "":
		args.Positional[0] = u.Mapping(input)
	case name == "extend" && input != "":
		args.Positional[0] = value.NewList(first)
	case name == "join":
		dependOn(input)
	case slices.Contains(carryingCalls, name):
	case isDict && (name == "get" || name == "pop") && u.In(first) == "":
		if !dict.Has(py.Key(first)) {
			dependOn(u.Missing(dict, first))
		}
	default:
		input = u.In(slices.Concat(o.values[1:], o.values[:1])...)
		if input != "" && (name == "pop" || name == "remove") {
			u.forget(o, owner, input)
		}
		dependOn(input)
	}
	return u.inspectable(owner, o.Invoke(function, args))
}

// forget makes the contents of a list or a mapping unknown.
func (u *Unknowns) forget(o *operands, container value.Value, name string) {
	switch container.(type) {
	case *value.Dict:
		o.values[0] = contentsOf(container)
		fill(container, u.Mapping(name))
	case *value.List:
		o.values[0] = contentsOf(container)
		fill(container, value.NewList(u.New(name)))
	}
}
