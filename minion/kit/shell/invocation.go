package shell

import (
	"context"
	"path"
	"strings"
	"time"
	"unicode"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/kit/files"
	"kmaster/minion/system/process"
)

// Invocation is the arguments that the cmd states share with the cmd functions of templates.
type Invocation struct {
	Options
	Group          string         `arg:"group" doc:"The group to run as."`
	Stdin          string         `arg:"stdin" doc:"Text for the command's standard input, in which \\n stands for a newline."`
	RawStdin       bool           `arg:"stdin_raw_newlines" doc:"Leave \\n in stdin as it is."`
	Timeout        time.Duration  `arg:"timeout" doc:"Seconds after which the command and all it started are killed."`
	Background     bool           `arg:"bg" doc:"Only start the command. Its output and exit code are lost, and no timeout ends it."`
	CleanEnv       bool           `arg:"clean_env" doc:"Give the command none of the minion's variables."`
	ResetLocale    *bool          `arg:"reset_system_locale" doc:"False keeps the minion's locale, in place of C."`
	RedirectStderr *bool          `arg:"redirect_stderr" doc:"Send the standard error to the standard output."`
	Encoding       files.Encoding `arg:"output_encoding" doc:"The encoding of the output; by default UTF-8."`
	Strip          *bool          `arg:"rstrip" doc:"False keeps the white space at the end of the output."`
	HideOutput     bool           `arg:"hide_output" doc:"Leave the output out of the report."`
	SuccessCodes   Codes          `arg:"success_retcodes" doc:"Exit codes besides 0 that mean success."`
	SuccessStdout  Texts          `arg:"success_stdout" doc:"Texts in the standard output that mean success."`
	SuccessStderr  Texts          `arg:"success_stderr" doc:"Texts in the standard error that mean success."`
}

// Runner runs a process.
type Runner func(context.Context, process.Command) (process.Result, error)

// Run runs a command that Command or Program has made. An ending that the arguments count as success gets the code 0.
func (in *Invocation) Run(ctx context.Context, run Runner, command process.Command) (process.Result, error) {
	if err := in.CheckDir(); err != nil {
		return process.Result{}, err
	}
	command.Group, command.Stdin, command.Timeout = in.Group, in.Stdin, in.Timeout
	command.Background, command.CleanEnv = in.Background, in.CleanEnv
	if !in.RawStdin {
		command.Stdin = strings.ReplaceAll(in.Stdin, `\n`, "\n")
	}
	if in.ResetLocale != nil && !*in.ResetLocale {
		command.Defaults = nil
	}
	if in.RedirectStderr != nil {
		command.MergeOutput = *in.RedirectStderr
	}
	result, err := run(ctx, command)
	for _, output := range []*string{&result.Stdout, &result.Stderr} {
		if len(*output) > process.MaxOutput {
			continue // it was cut, which its length must still tell
		}
		if decoded, decodeErr := in.Encoding.Decode(*output); decodeErr == nil {
			*output = decoded
		} else if err == nil {
			err = &arguments.Error{Name: "output_encoding", Err: decodeErr}
		}
		if in.Strip == nil || *in.Strip {
			*output = strings.TrimRightFunc(*output, unicode.IsSpace)
		}
	}
	if !result.TimedOut && (in.SuccessCodes.Has(result.Code) || in.SuccessStdout.anyIn(result.Stdout) || in.SuccessStderr.anyIn(result.Stderr)) {
		result.Code = 0
	}
	return result, err
}

// CheckDir refuses a cwd that would depend on where the minion was started.
func (in *Invocation) CheckDir() error {
	if in.Dir != "" && !path.IsAbs(in.Dir) {
		return arguments.Invalid("cwd", "%s is not an absolute path", in.Dir)
	}
	return nil
}
