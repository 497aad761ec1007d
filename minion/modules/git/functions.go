package git

import "kmaster/internal/salt/funcs"

// Functions lists the git execution functions.
func Functions() []funcs.Definition {
	noEffect := map[string]string{
		"password":        "It is the password of a Windows user.",
		"output_encoding": "What git prints is never decoded.",
		"ignore_retcode":  "It only keeps a failure out of Salt's log.",
	}
	return []funcs.Definition{
		{Name: "git.current_branch", Summary: "Returns the branch that a checkout is on, or HEAD.", Effect: funcs.ReadsHost, Recorded: true,
			New: funcs.Defaults(currentBranchFunc{}), Order: "cwd user password ignore_retcode output_encoding", NoEffect: noEffect},
		{Name: "git.revision", Summary: "Returns the commit that a name stands for in a checkout.", Effect: funcs.ReadsHost, Recorded: true,
			New: funcs.Defaults(revisionFunc{Rev: "HEAD"}), Order: "cwd rev short user password ignore_retcode output_encoding", NoEffect: noEffect},
		{Name: "git.checkout", Summary: "Runs git checkout, and returns what it prints.", Effect: funcs.ChangesHost, LikeState: true,
			New: funcs.Defaults(checkoutFunc{}), Order: "cwd rev force opts git_opts user password ignore_retcode output_encoding", NoEffect: noEffect},
		{Name: "git.fetch", Summary: "Runs git fetch, and returns the branches and tags that are new or have moved.", Effect: funcs.ChangesHost, LikeState: true,
			New: funcs.Defaults(fetchFunc{}), Unsupported: []string{"saltenv=base"}, NoEffect: noEffect,
			Order: "cwd remote force refspecs opts git_opts user password identity ignore_retcode saltenv output_encoding"},
	}
}
