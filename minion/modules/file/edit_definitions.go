package file

import "kmaster/minion/state"

// editDefinitions lists the functions that change a part of a file.
func editDefinitions() []state.Definition {
	edits := state.Traits{Writing: state.PartOfText}
	return []state.Definition{
		{Name: "file.replace", Traits: edits, Summary: "Replaces the matches of a regular expression.", New: newReplace,
			NoEffect: map[string]string{"bufsize": "The file is always searched as a whole."}},
		{Name: "file.append", Traits: edits, Summary: "Adds the texts that a file lacks to its end.", New: newAppend},
		{Name: "file.prepend", Traits: edits, Summary: "Adds the texts that a file lacks to its start.", New: newPrepend},
		{Name: "file.line", Summary: "Ensures, replaces, deletes or inserts one line.", New: newLine,
			Traits: state.Traits{Writing: state.PartOfText, Roles: map[string]state.Role{"mode": state.Switch}}},
		{Name: "file.comment", Traits: edits, Summary: "Comments out the lines that match.", New: newComment},
		{Name: "file.uncomment", Traits: edits, Summary: "Uncomments the lines that match.", New: newUncomment},
		{Name: "file.blockreplace", Traits: edits, Summary: "Manages the lines between two markers.", New: newBlock},
		{Name: "file.keyvalue", Traits: edits, Summary: "Gives keys their values, in a file with one to a line.", New: newKeyValue,
			Unsupported: []string{"search_only=False"}},
		{Name: "file.patch", Summary: "Applies a patch to a file or a folder, with the program patch.", New: newPatch,
			Traits:   state.Traits{Writing: state.PartOfText, IgnoresUnknown: true},
			NoEffect: map[string]string{"hash": "Salt ignores it too.", "dry_run_first": "A patch is always tried on copies first."}},
		{Name: "file.accumulated", Summary: "Collects text for a later file.blockreplace, or for the template of a file.managed.",
			Traits: state.Traits{Kind: state.Supplies, IgnoresUnknown: true},
			New:    func() state.Function { return &accumulated{} }},
	}
}
