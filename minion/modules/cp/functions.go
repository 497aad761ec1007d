// Package cp has the execution functions that copy a file of the tree, or a download, to the node.
// Those that only read the tree are in internal/salt/funcs.
package cp

import "kmaster/internal/salt/funcs"

// Functions lists the cp execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{{
		Name: "cp.get_file", Summary: "Copies a file of the tree to the node, and returns where it is.", Effect: funcs.ChangesHost,
		LikeState: true, New: funcs.Defaults(getFileFunc{}), Order: "path dest saltenv makedirs template gzip",
		Unsupported: []string{"saltenv=base", "template"}, NoEffect: map[string]string{"gzip": "It only sets how Salt sends the file."},
	}, {
		Name: "cp.cache_file", Summary: "Copies a file of the tree or a download to the data folder, and returns where it is; False if the tree lacks it.",
		Effect: funcs.ReadsHost, NeedsTree: true, New: funcs.Defaults(cacheFileFunc{}), Order: "path saltenv source_hash verify_ssl use_etag",
		Unsupported: []string{"saltenv=base", "verify_ssl=True"}, NoEffect: map[string]string{"use_etag": "It only saves fetching the same file again."},
	}, {
		Name: "cp.cache_dir", Summary: "Copies a folder of the tree to the data folder, and lists the copies.",
		Effect: funcs.ReadsHost, NeedsTree: true, New: funcs.Defaults(cacheDirFunc{}),
		Unsupported: []string{"saltenv=base", "include_empty=False", "include_pat", "exclude_pat"},
	}, {
		Name: "cp.get_url", Summary: "Returns the text at a URL if dest is None, and is otherwise cp.cache_file.",
		Effect: funcs.ReadsHost, NeedsTree: true, Private: true, New: funcs.Defaults(getURLFunc{Destination: ""}), Order: "path dest saltenv makedirs source_hash",
		Unsupported: []string{"saltenv=base", "makedirs=False"},
	}}
}
