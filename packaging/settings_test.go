// Package packaging holds what the packages and archives are made of, and tests the sample settings.
package packaging

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	master "kmaster/cmd/kmaster/root"
	minion "kmaster/cmd/kminion/root"
	"kmaster/internal/ui/cli"
)

var setting = regexp.MustCompile(`(?m)^#?([a-z-]+): (.*)$`)

func TestSampleSettings(t *testing.T) {
	for _, daemon := range []struct {
		root    func() *cobra.Command
		command string
		leftOut []string
	}{
		{master.Command, "serve", []string{"config", "help"}},
		{minion.Command, "run", []string{"config", "help", "root"}},
	} {
		program := daemon.root().Name()
		t.Run(program, func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join(program, program+".yaml"))
			if err != nil {
				t.Fatal(err)
			}
			examples, _, found := strings.Cut(string(data), "# The values below are the defaults.")
			if !found {
				t.Fatal("the file does not say which values are defaults")
			}
			shipped := load(t, daemon.root(), daemon.command, string(data))
			uncommented := load(t, daemon.root(), daemon.command, setting.ReplaceAllString(string(data), "$1: $2"))
			uncommented.VisitAll(func(flag *pflag.Flag) {
				isExample := strings.Contains(examples, "\n#"+flag.Name+": ")
				switch isDefault := flag.Value.String() == shipped.Lookup(flag.Name).Value.String(); {
				case slices.Contains(daemon.leftOut, flag.Name):
				case !flag.Changed:
					t.Errorf("the file lacks the setting %s", flag.Name)
				case isDefault == isExample:
					t.Errorf("%s: %s is on the wrong side of the line about defaults", flag.Name, flag.Value)
				}
			})
			for _, match := range setting.FindAllStringSubmatch(string(data), -1) {
				if uncommented.Lookup(match[1]) == nil {
					t.Errorf("%s is not a setting of %s", match[1], daemon.command)
				}
			}
		})
	}
}

// load returns the flags that a command would run with, given this config file.
func load(t *testing.T, root *cobra.Command, name, config string) *pflag.FlagSet {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd, _, err := root.Find([]string{name})
	if err != nil {
		t.Fatal(err)
	}
	cmd.RunE = func(*cobra.Command, []string) error { return nil }
	root.SetArgs([]string{name, "--config", path})
	if code := cli.Main(root, "NO_VARIABLES"); code != 0 {
		t.Fatalf("exit code %d with:\n%s", code, config)
	}
	return cmd.Flags()
}
