package file

import (
	"kmaster/internal/salt/funcs"
	"kmaster/minion/host"
)

// Functions lists the file execution functions. Those that only work on the text of a path are in internal/salt/funcs.
func Functions() []funcs.Definition {
	reading := []funcs.Definition{
		{Name: "file.file_exists", Summary: "Tells whether a path leads to a file.", New: funcs.Defaults(existsFunc{stat: host.View.Stat, test: host.Info.IsFile})},
		{Name: "file.directory_exists", Summary: "Tells whether a path leads to a folder.", New: funcs.Defaults(existsFunc{stat: host.View.Stat, test: host.Info.IsDir})},
		{Name: "file.is_link", Summary: "Tells whether a path is a link.", New: funcs.Defaults(existsFunc{stat: host.View.Lstat, test: host.Info.IsLink})},
		{Name: "file.is_blkdev", Summary: "Tells whether a path leads to a block device.", New: funcs.Defaults(blockDeviceFunc{})},
		{Name: "file.is_empty", Summary: "Tells whether a path leads to an empty file; the filter is_empty.", New: funcs.Defaults(existsFunc{stat: host.View.Stat, test: isEmpty})},
		{Name: "file.is_text", Summary: "Tells whether a file starts like text; the filter is_text_file.", New: funcs.Defaults(guessFunc{Size: 512, test: looksLikeText})},
		{Name: "file.is_binary", Summary: "Tells whether a file starts like binary data; the filter is_bin_file.", New: funcs.Defaults(guessFunc{Size: 2048, test: looksBinary}), Order: "path"},
		{Name: "file.list_files", Summary: "Lists a folder and all below it; the filter list_files.", New: funcs.Defaults(listFilesFunc{})},
		{Name: "file.user_to_uid", Summary: "Returns a user's ID, or an empty text.", New: funcs.Defaults(userToUIDFunc{}), Recorded: true},
		{Name: "file.group_to_gid", Summary: "Returns a group's ID, or an empty text.", New: funcs.Defaults(groupToGIDFunc{}), Recorded: true},
		{Name: "file.path_exists_glob", Summary: "Tells whether any path matches a glob.", New: funcs.Defaults(globFunc{})},
		{Name: "file.read", Summary: "Returns a file's text.", New: funcs.Defaults(readFunc{}), Unsupported: []string{"binary=False"}},
		{Name: "file.readdir", Summary: "Lists the names in a folder.", New: funcs.Defaults(readDirFunc{}), Recorded: true},
		{Name: "file.readlink", Summary: "Returns a link's target.", New: funcs.Defaults(readLinkFunc{}), Recorded: true},
		{Name: "file.get_mode", Summary: "Returns a path's mode, in octal.", New: attribute(modeAttribute), Recorded: true},
		{Name: "file.get_uid", Summary: "Returns the ID of a path's owner.", New: attribute(uidAttribute)},
		{Name: "file.get_gid", Summary: "Returns the ID of a path's group.", New: attribute(gidAttribute)},
		{Name: "file.get_user", Summary: "Returns the name of a path's owner.", New: attribute(userAttribute), Recorded: true},
		{Name: "file.get_group", Summary: "Returns the name of a path's group.", New: attribute(groupAttribute), Recorded: true},
		{Name: "file.get_hash", Aliases: []string{"file.get_sum"}, Summary: "Returns a file's hash.", New: funcs.Defaults(getHashFunc{Form: "sha256"}),
			NoEffect: map[string]string{"chunk_size": "It only sets how much Salt reads at a time."}},
		{Name: "file.check_hash", Summary: "Tells whether a file has a hash.", New: funcs.Defaults(checkHashFunc{})},
		{Name: "file.contains", Summary: "Tells whether a file holds a text.", New: funcs.Defaults(containsFunc{})},
		{Name: "file.contains_regex", Summary: "Tells whether a line of a file matches a regular expression.", New: funcs.Defaults(containsRegexFunc{})},
		{Name: "file.search", Summary: "Tells whether a file matches a regular expression.", New: funcs.Defaults(searchFunc{}),
			Order:    "path pattern flags bufsize ignore_if_missing multiline",
			NoEffect: map[string]string{"bufsize": "The whole file is searched.", "ignore_if_missing": "A missing file never matches."}},
		{Name: "file.stats", Summary: "Describes a path.", New: funcs.Defaults(statsFunc{Follow: true})},
		{Name: "file.diskusage", Summary: "Returns the bytes in a file, or in the files below a folder.", New: funcs.Defaults(diskUsageFunc{})},
		{Name: "file.find", Summary: "Lists the paths below a folder that meet some conditions.", LikeState: true, New: funcs.Defaults(findFunc{}),
			Unsupported: []string{"delete", "exec"}, NoEffect: map[string]string{"test": "It is for delete and exec."}},
	}
	for i := range reading {
		reading[i].Effect, reading[i].ReadsOnlyFiles = funcs.ReadsHost, true
	}
	grep := funcs.Definition{
		Name: "file.grep", Summary: "Runs grep on some files, and returns its exit code and both outputs.", Effect: funcs.ReadsHost,
		Private: true, LikeState: true, New: funcs.Defaults(grepFunc{}),
	}
	changing := []funcs.Definition{
		{Name: "file.remove", Summary: "Removes a file, a link or a whole folder, and tells whether there was one.", New: funcs.Defaults(removeFunc{}),
			FalseSucceeds: true},
		{Name: "file.symlink", Summary: "Makes a link.", New: funcs.Defaults(symlinkFunc{Follow: true})},
		{Name: "file.touch", Summary: "Creates an empty file, or sets a file's times.", New: funcs.Defaults(touchFunc{}), Order: "name atime mtime"},
		{Name: "file.mkdir", Summary: "Makes a folder and its parents.", New: funcs.Defaults(mkdirFunc{})},
		{Name: "file.makedirs", Summary: "Makes the folders that a path is in.", New: funcs.Defaults(makeDirsFunc{})},
		{Name: "file.rmdir", Summary: "Removes an empty folder.", New: funcs.Defaults(rmdirFunc{}),
			Unsupported: []string{"recurse=False", "verbose=False", "older_than"}},
		{Name: "file.write", Summary: "Replaces a file's text with some lines.", New: funcs.Defaults(writeFunc{})},
		{Name: "file.append", Summary: "Adds some lines to a file.", New: funcs.Defaults(writeFunc{appends: true})},
		{Name: "file.replace", Summary: "Replaces the matches of a regular expression in a file, and returns the diff.", New: newReplaceFunc,
			Order: "path pattern repl count flags bufsize append_if_not_found prepend_if_not_found not_found_content backup dry_run search_only " +
				"show_changes ignore_if_missing preserve_inode backslash_literal",
			Unsupported: []string{"dry_run=False", "search_only=False"}, FalseSucceeds: true, Private: true,
			NoEffect: map[string]string{"bufsize": "The whole file is searched.", "preserve_inode": "The file is always replaced in one step."}},
		{Name: "file.copy", Summary: "Copies a file, with its owner and mode.", New: funcs.Defaults(copyFunc{}),
			Unsupported: []string{"recurse=False", "remove_existing=False"}},
		{Name: "file.rename", Summary: "Moves a file or a folder.", New: funcs.Defaults(renameFunc{})},
		{Name: "file.set_mode", Summary: "Sets a path's mode, and returns it.", New: funcs.Defaults(setModeFunc{})},
		{Name: "file.chown", Summary: "Sets a path's owner and group.", New: funcs.Defaults(chownFunc{})},
		{Name: "file.chgrp", Summary: "Sets a path's group.", New: funcs.Defaults(chownFunc{}), Order: "path group"},
	}
	for i := range changing {
		changing[i].Effect, changing[i].LikeState = funcs.ChangesHost, true
	}
	return append(append(reading, grep), changing...)
}
