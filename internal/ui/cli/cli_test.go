package cli

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// call is one run of a small program that has the shapes of the real ones.
type call struct {
	name, args, config string
	env                map[string]string
	want               string // in the output
	code               Code
}

func (c call) run(t *testing.T) (string, Code) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("c.yaml", []byte(c.config), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, text := range c.env {
		t.Setenv(name, text)
	}
	root := program()
	var out bytes.Buffer
	root.SetOut(&out)
	root.SetErr(&out)
	root.SetArgs(append([]string{}, strings.Fields(c.args)...))
	code := Main(root, "APP")
	return out.String(), Code(code)
}

func program() *cobra.Command {
	apply := &cobra.Command{Use: "apply [SLS...]"}
	id := apply.Flags().String("id", "default", "")
	dryRun := apply.Flags().Bool("dry-run", false, "")
	apply.Flags().Duration("wait", 0, "")
	apply.Flags().String("root", "", "")
	NeverEmpty(apply, "root", "name one")
	tree, output := AddTreeFlags(apply), AddOutput(apply)
	apply.RunE = func(cmd *cobra.Command, _ []string) error {
		slog.Debug("applying")
		cmd.Printf("id=%s dry=%v set=%q output=%s\n", *id, *dryRun, tree.Set, output.Format())
		return nil
	}

	create := &cobra.Command{Use: "create", Args: cobra.NoArgs}
	pattern := create.Flags().String("id", "any", "")
	create.Flags().String("ttl", "", "")
	CommandLineOnly(create, "id")
	NeverEmpty(create, "id", "leave it out")
	cobra.CheckErr(create.MarkFlagRequired("ttl"))
	create.Run = func(cmd *cobra.Command, _ []string) { cmd.Println("pattern=" + *pattern) }
	token := &cobra.Command{Use: "token"}
	token.AddCommand(create)

	root := &cobra.Command{Use: "app"}
	root.AddCommand(apply, token, &cobra.Command{Use: "lose", RunE: func(*cobra.Command, []string) error {
		return fmt.Errorf("job 7: %w", ExitWith(Unknown, errors.New("lost\x1b[2J")))
	}})
	return root
}

func check(t *testing.T, calls []call) {
	for _, c := range calls {
		t.Run(c.name, func(t *testing.T) {
			if out, code := c.run(t); code != c.code || !strings.Contains(out, c.want) {
				t.Errorf("exit %d with:\n%s\nwant exit %d with %q", code, out, c.code, c.want)
			}
		})
	}
}

func TestSettings(t *testing.T) {
	const configured = "apply --config c.yaml"
	type env = map[string]string
	check(t, []call{
		{name: "flag beats variable", args: configured + " --id flag", env: env{"APP_ID": "var"}, config: "id: file", want: "id=flag "},
		{name: "variable beats file", args: configured, env: env{"APP_ID": "var"}, config: "id: file", want: "id=var "},
		{name: "empty variable is unset", args: configured, env: env{"APP_ID": ""}, config: "id: file", want: "id=file "},
		{name: "variable names the file", args: "apply", env: env{"APP_CONFIG": "c.yaml"}, config: "id: file", want: "id=file "},
		{name: "variable with a dash and stray space", args: "apply", env: env{"APP_DRY_RUN": "true\r"}, want: "dry=true"},
		{name: "BOM, CRLF, case and underscore", args: configured, config: "\ufeffID: é\r\ndry_run: true\r\noutput: JSON\r\n", want: "id=é dry=true set=[] output=json"},
		{name: "JSON", args: configured, config: `{"id": "j"}`, want: "id=j "},
		{name: "text stays as typed", args: configured, config: "id: 1.10", want: "id=1.10 "},
		{name: "list", args: configured, config: "set: ['a=1,2', b=3]", want: `set=["a=1,2" "b=3"]`},
		{name: "flag replaces list", args: configured + " --set c=4", config: "set: [b=3]", want: `set=["c=4"]`},
		{name: "only comments", args: configured, config: "# id: x\n", want: "id=default "},
		{name: "no value", args: configured, config: "id:\n", want: "id=default "},
		{name: "key of another command", args: configured, config: "ttl: 1h", want: "id=default "},
		{name: "setting fills a required flag", args: "token create", env: env{"APP_TTL": "1h"}, want: "pattern=any"},
		{name: "command line only", args: "token create --ttl 1h --config c.yaml", env: env{"APP_ID": "var"}, config: "id: file", want: "pattern=any"},
		{name: "help and version are not settings", args: "apply", env: env{"APP_VERSION": "1.2", "APP_HELP": "x"}, want: "id=default "},
		{name: "logging", args: "apply --log-format json", env: env{"APP_LOG_LEVEL": "debug"}, want: `"msg":"applying"`},

		{name: "misspelt key", args: configured, config: "id: x\ndry-rnu: true", code: Failed, want: `c.yaml:2: unknown setting "dry-rnu"; did you mean "dry-run"?`},
		{name: "key twice", args: configured, config: "dry-run: true\ndry_run: false", code: Failed, want: "c.yaml:2: dry-run is already set on line 1"},
		{name: "bad duration", args: configured, config: "\nwait: 15", code: Failed, want: `c.yaml:2: wait: "15" is not a duration`},
		{name: "bad variable", args: "apply", env: env{"APP_DRY_RUN": "perhaps"}, code: Failed, want: `APP_DRY_RUN: "perhaps" is neither true nor false`},
		{name: "tilde in the file", args: configured, config: "tree: ~/salt", code: Failed, want: `c.yaml:1: tree: only a shell expands the ~ of "~/salt"`},
		{name: "tilde in a variable", args: "apply", env: env{"APP_STATES": "~/salt"}, code: Failed, want: "APP_STATES: only a shell expands"},
		{name: "list for one value", args: configured, config: "id: [a, b]", code: Failed, want: "c.yaml:1: id: takes one value"},
		{name: "mapping for a value", args: configured, config: "id: {a: b}", code: Failed, want: "c.yaml:1: id must be a value"},
		{name: "not a mapping", args: configured, config: "id=x", code: Failed, want: "c.yaml:1: expected lines of the form"},
		{name: "two documents", args: configured, config: "id: a\n---\nid: b", code: Failed, want: "more than one YAML document"},
		{name: "too large", args: configured, config: strings.Repeat("#", maxConfigSize+1), code: Failed, want: "limit for a config file"},
		{name: "missing file", args: "apply --config none.yaml", code: Failed, want: "none.yaml does not exist"},
		{name: "folder for a file", args: "apply", env: env{"APP_CONFIG": "."}, code: Failed, want: "is a folder: name the YAML file in it; APP_CONFIG names it"},
		{name: "flag that is no setting", args: configured, config: "no-descriptions: true", code: Failed, want: "give --no-descriptions on the command line"},
		{name: "completion needs no settings", args: "completion bash", env: env{"APP_CONFIG": "none.yaml"}, want: "__start_app"},
		{name: "nor does help", args: "help apply", env: env{"APP_CONFIG": "none.yaml"}, want: "--dry-run"},
	})
}

func TestALimitIsNeverEmpty(t *testing.T) {
	const configured = "apply --config c.yaml"
	empty := map[string]string{"APP_ROOT": "", "APP_ID": ""}
	check(t, []call{
		{name: "flag", args: configured + " --root=", config: "root: a", code: Failed, want: "--root is empty: name one"},
		{name: "variable", args: configured, env: empty, config: "root: a", code: Failed, want: "APP_ROOT is empty: name one"},
		{name: "variable of spaces", args: "apply", env: map[string]string{"APP_ROOT": " \r"}, code: Failed, want: "APP_ROOT is empty"},
		{name: "key with no value", args: configured, config: "\nROOT:\r\n", code: Failed, want: "c.yaml:2: root is empty: name one"},
		{name: "key with empty text", args: configured, config: "root: ''", code: Failed, want: "c.yaml:1: root is empty"},
		{name: "flag over both", args: configured + " --root a", env: empty, config: "root:", want: "id=default "},
		{name: "variable over the file", args: configured, env: map[string]string{"APP_ROOT": "a"}, config: "root:", want: "id=default "},
		{name: "not a setting", args: "token create --ttl 1h --config c.yaml", env: empty, config: "id:", want: "pattern=any"},
	})
}

func TestASafeguardIsNeverEmpty(t *testing.T) {
	const configured = "apply --config c.yaml"
	type env = map[string]string
	check(t, []call{
		{name: "variable", args: "apply", env: env{"APP_DRY_RUN": ""}, code: Failed, want: "APP_DRY_RUN is empty: set it to true or false"},
		{name: "variable over the file", args: configured, env: env{"APP_DRY_RUN": ""}, config: "dry-run: true", code: Failed, want: "APP_DRY_RUN is empty"},
		{name: "key with no value", args: configured, config: "id: a\r\nDry_Run:\r\n", code: Failed, want: "c.yaml:2: dry-run is empty"},
		{name: "null", args: configured, config: `{"dry-run": null}`, code: Failed, want: "dry-run is empty"},
		{name: "empty list", args: configured, config: "dry-run: []", code: Failed, want: "dry-run is empty"},
		{name: "tree", args: "apply", env: env{"APP_TREE": ""}, code: Failed, want: "APP_TREE is empty: give it a value"},
		{name: "the flag decides", args: configured + " --dry-run", env: env{"APP_DRY_RUN": ""}, config: "dry-run:", want: "dry=true"},
		{name: "of another command", args: "token create --ttl 1h", env: env{"APP_DRY_RUN": ""}, want: "pattern=any"},
		{name: "no safeguard", args: configured, env: env{"APP_OUTPUT": ""}, config: "wait:", want: "output=text"},
	})
}

func TestAMisspeltVariableIsRefused(t *testing.T) {
	var calls []call
	for _, name := range []string{"APP_DRYRUN", "APP_DRY_RNU", "APP_DRY-RUN", "APP__DRY_RUN", "app_dry_run", "APP_dry_run", "APPDRYRUN", "AP_DRY_RUN", "APP_TEST", "APP_NOOP"} {
		calls = append(calls, call{name: name, args: "apply", env: map[string]string{name: "true"}, code: Failed, want: `"` + name + `" is not a setting; did you mean APP_DRY_RUN?`})
	}
	for _, name := range []string{"APP_PORT", "APP_SERVICE_HOST", "APP_PORT_4515_TCP_ADDR", "APP_VERSION", "APP_TTL", "APP_UID", "AP_WAIT", "DRY_RUN"} {
		calls = append(calls, call{name: name, args: "apply", env: map[string]string{name: "1"}, want: "id=default dry=false"})
	}
	check(t, append(calls,
		call{name: "any setting", args: "apply", env: map[string]string{"APP_ROOTT": "a"}, code: Failed, want: "did you mean APP_ROOT?"},
		call{name: "a short one", args: "apply", env: map[string]string{"APP_IDS": "a"}, want: `"APP_IDS" is ignored; did you mean APP_ID?`},
		call{name: "no dry run to miss", args: "token create --ttl 1h", env: map[string]string{"APP_TEST": "1"}, want: "pattern=any"},
		call{name: "help", args: "help apply", env: map[string]string{"APP_DRYRUN": "1"}, want: "--dry-run"},
	))
}

func TestUsageAndErrors(t *testing.T) {
	check(t, []call{
		{name: "no command", want: "Available Commands"},
		{name: "version", args: "--version", want: "app " + version()},
		{name: "misspelt command", args: "aply", code: Failed, want: `unknown command "aply"; did you mean "apply"?`},
		{name: "misspelt command with its flag", args: "aply --dry-run", code: Failed, want: `did you mean "apply"?`},
		{name: "misspelt subcommand", args: "token craete", code: Failed, want: "did you mean \"create\"?\nSee 'app token --help'."},
		{name: "missing subcommand", args: "token", code: Failed, want: "token needs a command: create"},
		{name: "Salt's function", args: "web* test.ping", code: Failed, want: "for Salt's test.ping, use `kmaster ping"},
		{name: "Salt's flag", args: "apply --async", code: Failed, want: "use --detach"},
		{name: "Salt's short flag", args: "apply -G os:Debian", code: Failed, want: "for Salt's -G, use --target"},
		{name: "Salt's keyword", args: "apply web test=True", code: Failed, want: "app: test= is not the name of an SLS; for Salt's test=, use --dry-run"},
		{name: "Salt's list", args: "apply web,db", code: Failed, want: "separate names with spaces"},
		{name: "no-break space in the config", args: "apply --config c.yaml", config: "id: a\nwait:\u00a05s\n", code: Failed, want: "a plain space"},
		{name: "misspelt flag", args: "apply --dryrun", code: Failed, want: "did you mean --dry-run?"},
		{name: "misspelt help topic", args: "help token craete", code: Failed, want: `did you mean "create"?`},
		{name: "duration without a unit", args: "apply --wait 15", code: Failed, want: `--wait: "15" is not a duration such as 30s`},
		{name: "stray argument", args: "token create x", code: Failed, want: "usage: app token create"},
		{name: "unknown format", args: "apply -o xml", code: Failed, want: "must be one of text, json"},
		{name: "error with a code", args: "lose", code: Unknown, want: `app: job 7: lost\x1b[2J`},
	})
}

func TestAPillarThatStatesPutAsideGetsAWarning(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"salt", "pillar", "formula"} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for args, want := range map[string]bool{
		"": false, "--states formula": true, "--states formula --states salt": false, "--states formula --pillar pillar": false,
	} {
		var log strings.Builder
		cmd := &cobra.Command{}
		cmd.SetErr(&log)
		flags := AddTreeFlags(cmd)
		err := cmd.ParseFlags(strings.Fields(args))
		if err == nil {
			_, err = flags.OpenTree()
		}
		if err != nil || strings.Contains(log.String(), "is not used") != want {
			t.Errorf("%q gave %v and %q", args, err, log.String())
		}
	}
}

func TestWorstFollowsThePrecedence(t *testing.T) {
	order := []Code{0, 2, 3, 1, 4}
	for i, lesser := range order {
		for _, greater := range order[i:] {
			if Worst(lesser, greater) != greater || Worst(greater, lesser) != greater {
				t.Errorf("%d does not beat %d", greater, lesser)
			}
		}
	}
}
