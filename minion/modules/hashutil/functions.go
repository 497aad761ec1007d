// Package hashutil has the execution functions that hash or encode a file of the node.
// Those that work on a text are in internal/salt/funcs.
package hashutil

import "kmaster/internal/salt/funcs"

// Functions lists the hashutil execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{
		{Name: "hashutil.digest_file", Summary: "Returns a file's hash.", Effect: funcs.ReadsHost, ReadsOnlyFiles: true,
			New: funcs.Defaults(digestFileFunc{Checksum: "md5"})},
		{Name: "hashutil.base64_encodefile", Summary: "Returns a file in lines of Base64.", Effect: funcs.ReadsHost, ReadsOnlyFiles: true,
			New: funcs.Defaults(encodeFileFunc{})},
	}
}
