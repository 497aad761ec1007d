// Package cp has the execution function that copies a file of the tree to the node.
// Those that only read the tree are in internal/salt/funcs.
package cp

import "kmaster/internal/salt/funcs"

// Functions lists the cp execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{{
		Name: "cp.get_file", Summary: "Copies a file of the tree to the node, and returns where it is.", Effect: funcs.ChangesHost,
		LikeState: true, New: funcs.Defaults(getFileFunc{}), Order: "path dest saltenv makedirs template gzip",
		Unsupported: []string{"saltenv=base", "template"}, NoEffect: map[string]string{"gzip": "It only sets how Salt sends the file."},
	}}
}
