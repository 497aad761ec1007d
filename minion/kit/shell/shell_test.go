package shell

import (
	"slices"
	"testing"

	"kmaster/internal/salt/value"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
	"kmaster/test/must"
)

func TestALineIsSplitAsPythonSplitsIt(t *testing.T) {
	for line, want := range map[string][]string{
		" a\tb\n":         {"a", "b"},
		`a'b c'"d" ''`:    {"ab cd", ""},
		`a\ b '\' "\"\n"`: {"a b", `\`, `"\n`},
		`$HOME #x a;b`:    {"$HOME", "#x", "a;b"},
		"":                nil,
	} {
		if got := must.Get(Split(line)); !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
	for line, want := range map[string]string{`a "b`: "a quote is not closed", `a \`: "ends with a backslash"} {
		_, err := Split(line)
		must.FailWith(t, err, want)
	}
}

func TestTheArgumentsShapeACommandAndItsResult(t *testing.T) {
	t.Setenv("LC_MESSAGES", "de_DE")
	for _, c := range []struct {
		in           Invocation
		line, stdout string
		code         int
	}{
		{Invocation{}, "echo $LC_MESSAGES; exit 3", "C", 3},
		{Invocation{ResetLocale: new(false), Strip: new(false)}, "echo $LC_MESSAGES", "de_DE\n", 0},
		{Invocation{Options: Options{Umask: state.Mode{Bits: 0o027, Given: true}, Dir: "/", Env: Environment{"A=b c"}}}, `echo $(umask) $PWD "$A"`, "0027 / b c", 0},
		{Invocation{Stdin: `a\nb`}, "cat", "a\nb", 0},
		{Invocation{Stdin: `a\nb`, RawStdin: true}, "cat", `a\nb`, 0},
		{Invocation{RedirectStderr: new(true)}, "echo a >&2", "a", 0},
		{Invocation{SuccessCodes: Codes{3}}, "exit 3", "", 0},
		{Invocation{SuccessStderr: Texts{"exists"}}, "echo it exists >&2; exit 3", "", 0},
		{Invocation{SuccessStdout: Texts{"exists"}}, "echo it exists >&2; exit 3", "", 3},
	} {
		got := must.Get(c.in.Run(t.Context(), process.Run, c.in.Command(c.line)))
		if got.Stdout != c.stdout || got.Code != c.code {
			t.Errorf("%s gives %q and %d, want %q and %d", c.line, got.Stdout, got.Code, c.stdout, c.code)
		}
	}
}

func TestARelativeWorkingFolderIsRefused(t *testing.T) {
	in := Invocation{Options: Options{Dir: "here"}}
	_, err := in.Run(t.Context(), process.Run, in.Command("true"))
	must.FailWith(t, err, "here is not an absolute path")
}

func TestListsAreTakenAsSaltTakesThem(t *testing.T) {
	var codes Codes
	var env Environment
	must.Succeed(t, codes.UnmarshalValue("1, 2"), env.UnmarshalValue(value.NewDict("A", "1", "B", nil)))
	if !slices.Equal(codes, Codes{1, 2}) || !slices.Equal(env, Environment{"A=1", "B="}) {
		t.Errorf("got %v and %q", codes, env)
	}
	must.FailWith(t, codes.UnmarshalValue("one"), "whole numbers")
	must.FailWith(t, env.UnmarshalValue("A=1"), "want a mapping")
	must.FailWith(t, env.UnmarshalValue(value.NewDict("A=", "1")), "cannot be empty or hold =")
}
