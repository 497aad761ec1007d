package jinja

import (
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

// nodeFilters are Salt's filters that ask about the host or the network, each with the execution function that answers it.
// Going through the salt object keeps them off a master, and lets --calls answer them offline.
var nodeFilters = map[string]string{
	"dns_check": "network.dns_check", "file_hashsum": "file.get_hash", "get_uid": "file.user_to_uid", "http_query": "http.query",
	"is_bin_file": "file.is_binary", "is_empty": "file.is_empty", "is_text_file": "file.is_text", "list_files": "file.list_files",
	"which": "cmd.which",
}

func askNode(c py.Call, v value.Value) value.Value {
	answer := callSalt(c, nodeFilters[c.Name], Args{Positional: append([]value.Value{v}, c.Positional...), Keywords: c.Keywords})
	if c.Name == "get_uid" && answer == "" {
		return nil
	}
	return answer
}

// ifElse returns the value after the first compound target that matches the node, or else its last argument.
func ifElse(c py.Call, _ value.Value) value.Value {
	args := c.Positional
	if len(args)%2 == 0 {
		py.Raise("ifelse takes pairs of a target and a value, and then a default")
	}
	for ; len(args) > 1; args = args[2:] {
		if value.Truth(callSalt(c, "match.compound", Args{Positional: args[:1:1], Keywords: c.Keywords.Copy()})) {
			return args[1]
		}
	}
	return args[0]
}

func callSalt(c py.Call, name string, args Args) value.Value {
	if salt, ok := c.Engine.(*frame).env.Globals.Get("salt").(Object); ok {
		function, found, err := salt.Member(name)
		if py.Check(err); found {
			return c.Engine.Invoke(function, args)
		}
	}
	panic(py.Error("%w", diag.Errorf(diag.UnsupportedFunction, c.Name,
		"'%s' is not available in top and pillar files, which cannot reach a node, a program or the network", c.Name)))
}
