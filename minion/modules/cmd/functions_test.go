package cmd_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestCommandsStartAShellOnlyWhenAsked(t *testing.T) {
	statetest.New(t, "").Answers(map[string]string{
		`cmd.run('echo a$b;c | "d  e"')`:                             "a$b;c | d  e",
		`cmd.run_all('echo $0').stdout`:                              "$0",
		`cmd.retcode('true && false')`:                               "0",
		`cmd.run(['echo', '$0 x'])`:                                  "$0 x",
		`cmd.shell('echo a | tr a b')`:                               "b",
		`cmd.run('echo a | tr a b', python_shell=True)`:              "b",
		`cmd.run_stdout('echo a | tr a b', shell='/bin/sh')`:         "b",
		`cmd.shell('echo a | b', python_shell=False)`:                "a | b",
		`cmd.run('cd /; pwd')`:                                       "error: use cmd.shell or python_shell=True",
		`cmd.run('echo "a')`:                                         "error: a quote is not closed",
		`cmd.run('ls', env={'PATH': '/none'})`:                       "error: not found",
		`cmd.retcode('false', success_retcodes=[1])`:                 "0",
		`cmd.run('cat', '/', 'in', none, none, none, false, {})`:     "in",
		`cmd.run('false', raise_err=True)`:                           "error: exited with code 1",
		`cmd.run('false', raise_err=True, ignore_retcode=True)`:      "",
		`cmd.run('echo a', hide_output=True, output_loglevel='all')`: "",
		`cmd.run('echo a', template='jinja')`:                        "error: the argument template is not supported",
		`cmd.run('echo a', pyton_shell=True)`:                        "error: did you mean",
	})
}

func TestATemplateGetsAWholeAnswerOrNone(t *testing.T) {
	statetest.New(t, "").Answers(map[string]string{
		"cmd.shell('yes | head -c 2000000') | length": "error: past the limit of 1 MiB",
		"cmd.retcode('head -c 2000000 /dev/zero')":    "0",
	})
}
