package cmd

import (
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/value"
	"kmaster/minion/system/process"
)

// Functions lists the cmd execution functions.
func Functions() []funcs.Definition {
	// Salt's differ in the order of their middle arguments, and in those that need a name.
	define := func(name, summary string, f commandFunc, middle, keywords string) funcs.Definition {
		f.Timeout = templateTimeout
		return funcs.Definition{
			Name: "cmd." + name, Summary: summary, Effect: funcs.RunsCommand, Private: true, New: funcs.Defaults(f), LikeState: true,
			Order: "cmd cwd stdin runas group shell " + middle + " success_retcodes success_stdout success_stderr * " + keywords + " stdin_raw_newlines",
			Unsupported: []string{
				"template", "saltenv=base", "pillar", "pillar_override", "pillarenv=base", "stdout", "stderr", "with_communicate=True",
			},
			NoEffect: noEffectOnCommands(),
		}
	}
	scripted := func(name, summary string, answer func(process.Result) value.Value, order string) funcs.Definition {
		f := scriptFunc{answer: answer}
		f.Timeout = templateTimeout
		return funcs.Definition{
			Name: "cmd." + name, Summary: summary, Effect: funcs.RunsCommand, Private: true, NeedsTree: true, New: funcs.Defaults(f), LikeState: true,
			Order:       "source args cwd stdin runas group shell python_shell env template umask " + order + " success_retcodes success_stdout success_stderr",
			Unsupported: []string{"python_shell=True", "template", "saltenv=base"}, NoEffect: noEffectOnCommands(),
		}
	}
	const (
		start = "env clean_env template rstrip umask output_encoding output_loglevel log_callback hide_output timeout " +
			"reset_system_locale ignore_retcode saltenv use_vt "
		oneStream = "python_shell " + start + "password prepend_path"
	)
	return []funcs.Definition{
		define("run", "Runs a command, and returns what it prints.", commandFunc{merged: true, answer: stdoutOf},
			"python_shell "+start+"redirect_stderr bg password encoded_cmd raise_err prepend_path", ""),
		define("shell", "Runs a command in a shell, and returns what it prints.", commandFunc{merged: true, inShell: true, answer: stdoutOf},
			start+"bg password prepend_path", "python_shell redirect_stderr encoded_cmd raise_err"),
		define("run_stdout", "Runs a command, and returns its standard output.", commandFunc{answer: stdoutOf}, oneStream, "bg raise_err"),
		define("run_stderr", "Runs a command, and returns its standard error.", commandFunc{answer: stderrOf}, oneStream, "bg raise_err"),
		define("run_all", "Runs a command, and returns its exit code and both outputs.", commandFunc{answer: everythingOf},
			"python_shell "+start+"redirect_stderr password encoded_cmd prepend_path", "bg raise_err"),
		define("retcode", "Runs a command, and returns its exit code.", commandFunc{merged: true, answer: codeOf},
			"python_shell env clean_env template umask output_encoding output_loglevel log_callback timeout "+
				"reset_system_locale ignore_retcode saltenv use_vt password", "prepend_path rstrip bg raise_err"),
		scripted("script", "Fetches a script and runs it, and returns its exit code and both outputs.", everythingOf,
			"output_encoding output_loglevel log_callback hide_output timeout reset_system_locale saltenv use_vt bg password"),
		scripted("script_retcode", "Fetches a script and runs it, and returns its exit code.", codeOf,
			"timeout reset_system_locale saltenv output_encoding output_loglevel log_callback use_vt password"),
		{Name: "cmd.which", Summary: "Returns the path of a program.", Effect: funcs.ReadsHost, Private: true, Recorded: true,
			New: funcs.Defaults(whichFunc{})},
		{Name: "cmd.has_exec", Summary: "Tells whether there is a program of a name.", Effect: funcs.ReadsHost, Private: true,
			New: funcs.Defaults(hasExecFunc{})},
	}
}

// noEffectOnCommands returns, with the reasons, the arguments that have no effect on any command, be it a state's.
func noEffectOnCommands() map[string]string {
	const logs, windows = "Commands and their output are not logged.", "Salt uses it only on Windows."
	return map[string]string{
		"output_loglevel": logs, "log_callback": logs, "quiet": logs,
		"use_vt":   "Salt uses a terminal to log the output as it comes. Here a command has none, and its output is kept.",
		"password": windows, "encoded_cmd": windows, "windows_codepage": windows,
	}
}
