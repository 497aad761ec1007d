// Package signature has what the cmd states still take from it.
package signature

// IdleInCommands returns, with the reasons, the arguments that have no effect on any command, be it a state's.
func IdleInCommands() map[string]string {
	const logs, windows = "Commands and their output are not logged.", "Salt uses it only on Windows."
	return map[string]string{
		"output_loglevel": logs, "log_callback": logs, "quiet": logs,
		"use_vt":   "Salt uses a terminal to log the output as it comes. Here a command has none, and its output is kept.",
		"password": windows, "encoded_cmd": windows, "windows_codepage": windows,
	}
}
