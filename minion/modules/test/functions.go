package test

import "kmaster/internal/salt/funcs"

// Functions lists the test execution functions that a master must not run. The others are in internal/salt/funcs.
func Functions() []funcs.Definition {
	return []funcs.Definition{
		{Name: "test.retcode", Summary: "Returns True, with an exit code that a guard reads.", Effect: funcs.ReadsHost, LikeState: true, New: funcs.Defaults(retcodeFunc{Code: 42})},
		{Name: "test.sleep", Summary: "Waits for some seconds, and returns True.", Effect: funcs.ReadsHost, LikeState: true, New: funcs.Defaults(sleepFunc{})},
	}
}
