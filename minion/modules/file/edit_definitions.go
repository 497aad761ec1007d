package file

import "kmaster/minion/state"

// editDefinitions lists the functions that change a part of a file.
func editDefinitions() []state.Definition {
	return []state.Definition{
		{Name: "file.replace", Summary: "Replaces the matches of a regular expression.", New: newReplace,
			NoEffect: map[string]string{"bufsize": "The file is always searched as a whole."}},
		{Name: "file.append", Summary: "Adds the texts that a file lacks to its end.", New: newAppend},
		{Name: "file.prepend", Summary: "Adds the texts that a file lacks to its start.", New: newPrepend},
		{Name: "file.line", Summary: "Ensures, replaces, deletes or inserts one line.", New: newLine},
		{Name: "file.comment", Summary: "Comments out the lines that match.", New: newComment},
		{Name: "file.uncomment", Summary: "Uncomments the lines that match.", New: newUncomment},
		{Name: "file.blockreplace", Summary: "Manages the lines between two markers.", New: newBlock},
		{Name: "file.keyvalue", Summary: "Gives keys their values, in a file with one to a line.", New: newKeyValue,
			Unsupported: []string{"search_only=False"}},
		{Name: "file.accumulated", Summary: "Collects text for a later file.blockreplace, or for the template of a file.managed.",
			New: func() state.Function { return &accumulated{} }},
	}
}
