// Package manual checks the programs' help and the reference pages against the real commands.
package manual

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	kmaster "kmaster/cmd/kmaster/root"
	kminion "kmaster/cmd/kminion/root"
	"kmaster/internal/ui/cli"
)

// program returns a new tree of commands, or nil for the name of another program.
func program(name string) (root *cobra.Command) {
	switch name {
	case "kmaster":
		root = kmaster.Command()
		cli.Prepare(root, kmaster.EnvPrefix)
	case "kminion":
		root = kminion.Command()
		cli.Prepare(root, kminion.EnvPrefix)
	}
	return root
}

func allCommands() []*cobra.Command {
	return slices.Concat(cli.AllCommands(program("kmaster")), cli.AllCommands(program("kminion")))
}

func page(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// section returns the text from a heading of the second level to the next.
func section(t *testing.T, name, heading string) string {
	t.Helper()
	_, rest, found := strings.Cut(page(t, name), "\n## "+heading+"\n")
	if !found {
		t.Fatalf("%s has no section %q", name, heading)
	}
	text, _, _ := strings.Cut(rest, "\n## ")
	return text
}

var shellToken = regexp.MustCompile(`#.*|(?:'[^']*'|"[^"]*"|[^\s'"|&;<>()])+|[|&;<>()\n]`)

// calls returns the words of each call of kmaster or kminion in a shell script.
func calls(script string) (all [][]string) {
	var words []string
	script = strings.NewReplacer("\\\n", " ", " 2>", " >").Replace(script)
	for _, token := range shellToken.FindAllString(script+"\n", -1) {
		switch {
		case strings.ContainsAny(token[:1], "#|&;<>()\n"):
			if words != nil {
				all, words = append(all, words), nil
			}
		case words != nil || token == "kmaster" || token == "kminion":
			words = append(words, strings.Trim(token, `'"`))
		}
	}
	return all
}

// parse does all that comes before a command runs, and returns that command.
func parse(words []string) (*cobra.Command, error) {
	cmd, rest, err := program(words[0]).Find(words[1:])
	if err != nil {
		return nil, err
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	if err := cmd.ParseFlags(rest); err != nil {
		return nil, err
	}
	return cmd, cmp.Or(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateFlagGroups())
}

func TestEveryCommandHasAnExampleOfItselfAndAllExamplesParse(t *testing.T) {
	for _, cmd := range allCommands() {
		shown := false
		for _, words := range calls(cmd.Example) {
			called, err := parse(words)
			if err != nil {
				t.Errorf("the example of %s has %q: %v", cmd.CommandPath(), words, err)
				continue
			}
			shown = shown || strings.HasPrefix(called.CommandPath()+" ", cmd.CommandPath()+" ")
		}
		if !shown || !strings.Contains(cmd.UsageString(), "\nExamples:\n  ") {
			t.Errorf("the help of %s has no example of it", cmd.CommandPath())
		}
	}
}

func TestAWrongExampleDoesNotParse(t *testing.T) {
	wrong := calls("kmaster aply; X=$(kmaster jobs show) | kminion run \\\n --tokn x\nkmaster nodes lst && kmaster ping -o 'x m l' # kmaster")
	if len(wrong) != 5 {
		t.Fatalf("got the calls %q", wrong)
	}
	for _, words := range wrong {
		if _, err := parse(words); err == nil {
			t.Errorf("%q was accepted", words)
		}
	}
}

// script matches an sh block, a line at a prompt, or an indented command.
var script = regexp.MustCompile("(?ms)^```sh\n(.*?)```|^\\$ ([^\n]*)|^    (km(?:aster|inion) [^\n]*)")

func TestTheCommandsOfThePagesParse(t *testing.T) {
	pages, _ := fs.Glob(os.DirFS("../../docs"), "*.md") // the pattern is well formed
	for _, name := range append(pages, "../README.md") {
		if name == "install.md" || name == "tutorial.md" {
			continue // the lab runs these, in which kmaster is also a unit and a user
		}
		for _, block := range script.FindAllStringSubmatch(page(t, name), -1) {
			for _, words := range calls(strings.Join(block[1:], "")) {
				if _, err := parse(words); err != nil {
					t.Errorf("%s has %q: %v", name, words, err)
				}
			}
		}
	}
}

func TestTheReferenceHasEveryCommandAndFlag(t *testing.T) {
	text := page(t, "commands.md") + page(t, "configuration.md")
	for _, cmd := range allCommands() {
		name := strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ")
		if cmd.HasSubCommands() || strings.HasPrefix(name, "completion ") {
			continue
		}
		if !regexp.MustCompile("(?m)^\\| `" + name + "[ `]").MatchString(section(t, "commands.md", cmd.Root().Name())) {
			t.Errorf("commands.md has no row for %s", cmd.CommandPath())
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden && !regexp.MustCompile("(--|\\| `)"+flag.Name+"[ `=\\]]").MatchString(text) {
				t.Errorf("neither commands.md nor configuration.md has %s --%s", cmd.CommandPath(), flag.Name)
			}
		})
	}
}

var settingRow = regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| ([^|]+) \\|")

func TestTheReferenceHasEachSettingOfTheDaemonsWithItsDefault(t *testing.T) {
	for _, daemon := range []string{"kmaster serve", "kminion run"} {
		listed := map[string]string{}
		for _, row := range settingRow.FindAllStringSubmatch(section(t, "configuration.md", daemon), -1) {
			listed[row[1]] = strings.Trim(row[2], "`")
		}
		cmd, err := parse(strings.Fields(daemon))
		if err != nil {
			t.Fatal(err)
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			got, want := listed[flag.Name], cmp.Or(strings.Trim(flag.DefValue, "[]"), "none")
			if duration, err := time.ParseDuration(got); err == nil {
				got = duration.String()
			}
			delete(listed, flag.Name)
			if cli.IsSetting(flag) && got != want {
				t.Errorf("configuration.md gives %s --%s the default %q, want %q", daemon, flag.Name, got, want)
			}
		})
		if len(listed) > 0 {
			t.Errorf("%s has none of the settings %v", daemon, listed)
		}
	}
}

func TestTheReferenceListsTheFlagsThatAreNoSettings(t *testing.T) {
	text := section(t, "configuration.md", "Flags that are not settings")
	for _, cmd := range allCommands() {
		name, flags := strings.TrimPrefix(cmd.CommandPath(), "kmaster "), []string(nil)
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !cli.IsSetting(flag) && !strings.Contains(name, "completion") {
				flags = append(flags, "`--"+flag.Name+"`")
			}
		})
		row := regexp.MustCompile(fmt.Sprintf("(?m)^\\|[^|]*`%s`[^|]*\\| (.*) \\|$", name)).FindStringSubmatch(text)
		if want := strings.Join(flags, ", "); (row == nil) != (want == "") || row != nil && row[1] != want {
			t.Errorf("for %s, configuration.md has %q, want %s", name, row, want)
		}
	}
}
