// Package file has the states that manage files, folders and links.
package file

import (
	"slices"

	"kmaster/internal/report"
	"kmaster/minion/state"
)

var (
	windowsOnly = []string{"win_owner", "win_perms", "win_deny_perms", "win_inheritance", "win_perms_reset"}
	encodings   = []string{"encoding=utf-8", "encoding_errors=strict"}
	signatures  = []string{"signature", "source_hash_sig", "signed_by_any", "signed_by_all", "keyring", "gnupghome"}
)

// Definitions lists the file functions.
func Definitions() []state.Definition {
	definitions := []state.Definition{
		{Name: "file.managed", Summary: "Gives a file its content, owner and mode.", New: newManaged,
			Unsupported: slices.Concat(encodings, signatures, []string{"attrs", "selinux", "verify_ssl=True"}),
			Ignored:     []string{"keep_source", "use_etag"}},
		{Name: "file.serialize", Summary: "Writes data as JSON or YAML.", New: newSerialize,
			Unsupported: append([]string{"deserializer_opts"}, encodings...)},
		{Name: "file.decode", Summary: "Writes the bytes that a Base64 text stands for.", New: func() state.Function { return &decode{} },
			Unsupported: []string{"encoding_type=base64"}, Ignored: []string{"checksum"}},
		{Name: "file.directory", Summary: "Makes a folder, and may set or remove what is in it.", New: newDirectory},
		{Name: "file.recurse", Summary: "Copies a folder of the tree.", New: newRecurse,
			Unsupported: []string{"force_symlinks=False"},
			Ignored:     []string{"keep_source", "include_empty", "sym_mode"}},
		{Name: "file.symlink", Summary: "Makes a symbolic link.", New: func() state.Function { return &symlink{} },
			Unsupported: []string{"inherit_user_and_group=False"},
			Ignored:     []string{"atomic", "disallow_copy_and_unlink", "follow_symlinks"}},
		{Name: "file.absent", Summary: "Removes a file, a link or a whole folder.", New: func() state.Function { return &absent{} }},
		{Name: "file.exists", Summary: "Fails unless a path exists.", New: func() state.Function { return &assertion{exists: true} }},
		{Name: "file.missing", Summary: "Fails if a path exists.", New: func() state.Function { return &assertion{} }},
		{Name: "file.replace", Summary: "Replaces the matches of a regular expression.", New: newReplace, Ignored: []string{"bufsize"}},
		{Name: "file.append", Summary: "Adds the texts that a file lacks to its end.", New: newAppend},
		{Name: "file.prepend", Summary: "Adds the texts that a file lacks to its start.", New: newPrepend},
		{Name: "file.line", Summary: "Ensures, replaces, deletes or inserts one line.", New: newLine},
		{Name: "file.comment", Summary: "Comments out the lines that match.", New: newComment},
		{Name: "file.uncomment", Summary: "Uncomments the lines that match.", New: newUncomment},
		{Name: "file.copy", Summary: "Copies a file or a folder on the node.", New: func() state.Function { return &copyPath{} }},
		{Name: "file.rename", Summary: "Moves a file or a folder.", New: func() state.Function { return &rename{} }},
		{Name: "file.touch", Summary: "Creates an empty file, or sets a file's times.", New: func() state.Function { return &touch{} }},
		{Name: "file.blockreplace", Summary: "Manages the lines between two markers.", New: newBlock},
	}
	for i := range definitions {
		definitions[i].Reach = state.Files
		definitions[i].Ignored = append(definitions[i].Ignored, windowsOnly...)
	}
	return definitions
}

// planned words the outcome of a plan for one path.
func planned(path string, changes report.Changes, err error) (state.Plan, error) {
	switch {
	case err != nil:
		return state.Plan{}, err
	case len(changes) == 0:
		return state.Plan{Comment: path + " is in the correct state"}, nil
	case changes["newfile"] != nil:
		return state.Plan{Comment: "Create " + path, Changes: changes}, nil
	}
	return state.Plan{Comment: "Update " + path, Changes: changes}, nil
}
