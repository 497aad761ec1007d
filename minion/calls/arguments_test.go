package calls_test

import (
	"context"
	"regexp"
	"slices"
	"testing"

	templates "kmaster/internal/salt/render"
	"kmaster/internal/salt/signature"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/calls"
	"kmaster/minion/host"
	"kmaster/test/statetest"
)

// TestEachFunctionTakesWhatItsSignatureHandsOver calls each with all the arguments that it is said to heed.
func TestEachFunctionTakesWhatItsSignatureHandsOver(t *testing.T) {
	node := calls.New(host.Blank(), calls.Run{DataDir: t.TempDir(), DryRun: true})
	if all := slices.Sorted(slices.Values(append(node.Functions(), templates.PureFunctions()...))); !slices.Equal(all, signature.Functions()) {
		t.Fatalf("the functions are %q, and the signatures %q", all, signature.Functions())
	}
	renderer := templates.New(tree.FromList(nil), templates.Node{Host: node}, nil)
	ended, cancel := context.WithCancel(t.Context()) // so that nothing is run or sent
	cancel()
	misbound := regexp.MustCompile(`unexpected keyword|missing argument|argument '\w+' must be|argument \w+ is not supported|: want |takes one`)
	for _, name := range signature.Functions() {
		s, call := signature.Of(name), templates.Call{Function: name, Kwargs: value.NewDict()}
		if s.AnyPositional {
			call.Args = []value.Value{"x"}
		}
		for _, argument := range s.Arguments() {
			call.Kwargs.Set(argument, sample(name, argument))
			if !s.Heeds(argument) {
				call.Kwargs.Set(argument, nil)
			}
		}
		if _, err := renderer.Call(ended, call); err != nil && misbound.MatchString(err.Error()) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// sample returns a value of the type that an argument wants.
func sample(function, argument string) value.Value {
	switch argument {
	case "lookup_dict", "lookup", "dest", "src", "defaults", "upd", "obj_a", "obj_b", "env", "params", "header_dict":
		return value.NewDict()
	case "range", "start", "end", "size", "length":
		return 1
	case "lst":
		return value.NewList()
	case "cmd", "url", "host", "key", "name", "path", "pattern", "regex", "file_hash", "instr", "string", "shared_secret", "text", "tgt", "fun",
		"ip_addr", "cidr", "serializer", "stream_or_string":
		if function == "http.query" && argument == "text" {
			return true
		}
		return ""
	case "value":
		if function == "random.sample" || function == "random.shuffle" {
			return value.NewList()
		}
		return "x"
	}
	return nil
}

func TestCommandsStartAShellOnlyWhenAsked(t *testing.T) {
	expect(t, statetest.New(t, ""), map[string]string{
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

func TestArgumentsOfFileFunctions(t *testing.T) {
	n := statetest.New(t, "")
	n.Job.Root = n.Dir
	n.Seed(map[string]string{"etc/passwd": "0644 ann:x:1000:100::/home/ann:/bin/sh\n", "home/ann/f": "0640 a\n# Bc\n", "home/link": "-> ann/f"})
	expect(t, n, map[string]string{
		"file.file_exists('~ann/f')":                     "True",
		"file.search('/home/link', '^# bc', 10)":         "True",
		"file.search('/home/link', '^# bc', ['I'])":      "False",
		"file.contains_regex('/home/link', '^Bc', '# ')": "True",
		`file.contains_regex('/home/link', 'a\\n#')`:     "False",
		"file.readlink('/home/link', True)":              "/home/ann/f",
		"file.get_mode('/home/link')":                    "0640",
		"file.get_mode('/home/link', False)":             "0777",
		"file.file_exists(name='/home/link')":            "error: unexpected keyword argument 'name'",
		"user.info('ann', root='/mnt')":                  "error: the argument root is not supported",
	})
}

func TestYAMLIsEscapedUnlessUnicodeIsAllowed(t *testing.T) {
	expect(t, statetest.New(t, ""), map[string]string{
		"slsutil.serialize('yaml', ['é'])":                     `["\xE9"]`,
		"slsutil.serialize('yaml', ['é'], allow_unicode=True)": "[é]",
	})
}
