// Package file has the states that manage files, folders and links.
package file

import (
	"slices"

	"kmaster/internal/api/report"
	"kmaster/minion/state"
)

var (
	windowsOnly = []string{"win_owner", "win_perms", "win_deny_perms", "win_inheritance", "win_perms_reset"}
	// Salt's file.recurse hands what it does not know to file.managed, so it refuses these.
	onlyManaged = []string{"attrs", "selinux", "signature", "source_hash_sig", "signed_by_any", "signed_by_all", "keyring", "gnupghome"}
)

// noEffect adds the arguments for Windows to a function's own.
func noEffect(reasons map[string]string) map[string]string {
	for _, name := range windowsOnly {
		reasons[name] = "It is for Windows."
	}
	return reasons
}

const (
	noDownload  = "Nothing is downloaded: the source is in the tree."
	checksAfter = "Here check_cmd runs afterwards, and gets no temporary file."
)

// Definitions lists the file functions.
func Definitions() []state.Definition {
	noText := state.Traits{Writing: state.NoText, IgnoresUnknown: true}
	definitions := []state.Definition{
		{Name: "file.managed", Summary: "Gives a file its content, owner and mode.",
			Traits:      state.Traits{Writing: state.WholeText, KeepsOwner: true, IgnoresUnknown: true, Essential: []string{"source", "mode"}},
			New:         newManaged,
			Unsupported: []string{"selinux"}, NoEffect: noEffect(map[string]string{})},
		{Name: "file.serialize", Summary: "Writes data as JSON, YAML, TOML or INI.",
			Traits: state.Traits{Writing: state.WholeText, KeepsOwner: true, IgnoresUnknown: true},
			New:    newSerialize, Unsupported: []string{"deserializer_opts"}},
		{Name: "file.decode", Summary: "Writes the bytes that a Base64 text stands for.",
			Traits:      state.Traits{PrivateText: true}, // what is kept in Base64 is often a key
			New:         func() state.Function { return &decode{} },
			Unsupported: []string{"encoding_type=base64"}, NoEffect: map[string]string{"checksum": "The bytes themselves are compared."}},
		{Name: "file.directory", Summary: "Makes a folder, and may set or remove what is in it.",
			Traits:   state.Traits{Writing: state.NoText, Makes: state.Folder, KeepsOwner: true, IgnoresUnknown: true},
			New:      newDirectory,
			NoEffect: noEffect(map[string]string{})},
		{Name: "file.recurse", Summary: "Copies a folder of the tree.",
			Traits: state.Traits{Writing: state.WholeText, Makes: state.Folder, IgnoresUnknown: true},
			New:    newRecurse,
			Unsupported: slices.Concat(onlyManaged, []string{
				"source_hash", "source_hash_name", "contents", "contents_pillar", "contents_grains",
			}),
			NoEffect: noEffect(map[string]string{
				"sym_mode": "A link has no mode, and the folders above it get dir_mode.",
				"tmp_dir":  checksAfter, "tmp_ext": checksAfter,
				"makedirs":    "Missing parents are always created.",
				"keep_source": noDownload, "skip_verify": noDownload, "verify_ssl": noDownload, "use_etag": noDownload,
				"allow_empty": "It is for contents.", "contents_newline": "It is for contents.", "contents_delimiter": "It is for contents.",
			})},
		{Name: "file.symlink", Summary: "Makes a symbolic link.",
			Traits: state.Traits{Writing: state.NoText, Makes: state.Link, IgnoresUnknown: true},
			New:    func() state.Function { return &symlink{} },
			NoEffect: noEffect(map[string]string{
				"disallow_copy_and_unlink": "What is in the way is only ever renamed to backupname, never copied.",
				"follow_symlinks":          "A link at the path is replaced, wherever it leads.",
			})},
		{Name: "file.tidied", Summary: "Removes what is below a folder, by name, age and size.",
			Traits: state.Traits{Kind: state.Elsewhere, IgnoresUnknown: true}, // files grow old with no change to the node
			New:    newTidied, Unsupported: []string{"followlinks=False"}},
		{Name: "file.retention_schedule", Summary: "Thins out a folder of backups, by their times.",
			Traits: state.Traits{Kind: state.Elsewhere, Writing: state.NoText}, // a new backup is no drift
			New:    func() state.Function { return &retention{} }, Unsupported: []string{"timezone"}},
		{Name: "file.pruned", Summary: "Removes a folder if it is empty, or the empty folders below it.",
			Traits: state.Traits{Writing: state.NoText}, New: func() state.Function { return &pruned{} }},
		{Name: "file.hardlink", Traits: noText, Summary: "Gives a file another name.", New: func() state.Function { return &hardLink{} }},
		{Name: "file.mknod", Summary: "Makes a named pipe or a device.",
			Traits: state.Traits{Writing: state.NoText, KeepsOwner: true}, New: func() state.Function { return &mknod{} }},
		{Name: "file.cached", Summary: "Downloads a file into the minion's cache, for later states.",
			Traits: state.Traits{Kind: state.Elsewhere, Writing: state.NoText}, // the cache may be trimmed at any time
			New:    func() state.Function { return &cached{} }},
		{Name: "file.not_cached", Summary: "Removes a download from the minion's cache.",
			Traits: state.Traits{Kind: state.Elsewhere, Writing: state.NoText}, New: func() state.Function { return &notCached{} }},
		{Name: "file.absent", Traits: noText, Summary: "Removes a file, a link or a whole folder.", New: func() state.Function { return &absent{} }},
		{Name: "file.exists", Traits: noText, Summary: "Fails unless a path exists.", New: func() state.Function { return &assertion{exists: true} }},
		{Name: "file.missing", Traits: noText, Summary: "Fails if a path exists.", New: func() state.Function { return &assertion{} }},
		{Name: "file.copy", Traits: noText, Summary: "Copies a file or a folder on the node.", New: func() state.Function { return &copyPath{} }},
		{Name: "file.rename", Traits: noText, Summary: "Moves a file or a folder.", New: func() state.Function { return &rename{} }},
		{Name: "file.touch", Summary: "Creates an empty file, or sets a file's times.",
			Traits: state.Traits{Writing: state.OnlyTimes},
			New:    func() state.Function { return &touch{} }},
	}
	definitions = append(definitions, editDefinitions()...)
	for i := range definitions {
		definitions[i].Reach, definitions[i].Subject = state.Files, state.File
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
