package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"kmaster/internal/suggest"
)

const (
	configFlag      = "config"
	commandLineOnly = "kmaster_command_line_only"
	otherSetting    = "kmaster_setting"
)

// CommandLineOnly keeps variables and the config file away from the named flags of cmd. It is for flags whose
// name means something else to another command: KMASTER_ROLE, set for `render`, must not end up in a join token.
func CommandLineOnly(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		if err := cmd.Flags().SetAnnotation(name, commandLineOnly, nil); err != nil {
			panic(err)
		}
	}
}

// FillFrom has a flag filled from the setting of another name, for a command that gives that name a meaning of its own.
func FillFrom(flag *pflag.Flag, setting string) {
	flag.Annotations = map[string][]string{otherSetting: {setting}}
}

func settingOf(flag *pflag.Flag) string {
	if setting := flag.Annotations[otherSetting]; setting != nil {
		return setting[0]
	}
	return flag.Name
}

// OnCommandLine reports whether a flag was typed, rather than filled from a variable or the config file.
func OnCommandLine(cmd *cobra.Command, name string) bool {
	typed := false
	cmd.Flags().Visit(func(flag *pflag.Flag) { typed = typed || flag.Name == name })
	return typed
}

// isSetting leaves out --help and --version too: scripts that install kmaster set KMASTER_VERSION.
func isSetting(flag *pflag.Flag) bool {
	_, excluded := flag.Annotations[commandLineOnly]
	_, builtIn := flag.Annotations[cobra.FlagSetByCobraAnnotation]
	return !excluded && !builtIn
}

// settingNames lists the settings of all the program's commands, since one config file serves them all.
func settingNames(root *cobra.Command) []string {
	names := map[string]bool{}
	for queue := []*cobra.Command{root}; len(queue) > 0; queue = append(queue[1:], queue[0].Commands()...) {
		queue[0].LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if isSetting(flag) {
				names[settingOf(flag)] = true
			}
		})
	}
	return slices.Sorted(maps.Keys(names))
}

func variableName(prefix, flag string) string {
	return prefix + "_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// fillFlags gives each flag of cmd that was not on the command line its variable's value, or the config file's.
func fillFlags(cmd *cobra.Command, prefix string) error {
	prefix = strings.TrimSuffix(prefix, "_")
	known := settingNames(cmd.Root())
	warnOfMisspeltVariables(cmd, prefix, known)

	settings := viper.New()
	settings.SetEnvPrefix(prefix)
	settings.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	settings.AutomaticEnv()
	if err := settings.BindPFlag(configFlag, cmd.Flags().Lookup(configFlag)); err != nil {
		return err
	}
	if path := settings.GetString(configFlag); path != "" {
		entries, err := readConfig(path, known)
		if errors.Is(err, fs.ErrNotExist) && !OnCommandLine(cmd, configFlag) { // such as the admin.yaml of a master that is being restored
			return fmt.Errorf("%w; %s names it, and --config= uses none", err, variableName(prefix, configFlag))
		} else if err != nil {
			return err
		}
		if err := settings.MergeConfigMap(entries); err != nil {
			return err
		}
	}

	var err error
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if err != nil || flag.Changed || !isSetting(flag) {
			return
		}
		name := settingOf(flag)
		switch found := settings.Get(name).(type) {
		case string:
			err = setFlag(flag, variableName(prefix, name), []string{strings.TrimSpace(found)})
		case configEntry:
			err = setFlag(flag, fmt.Sprintf("%s: %s", found.pos, name), found.values)
		}
	})
	// A join token or a key must not reach the programs that states run.
	for _, name := range known {
		err = errors.Join(err, os.Unsetenv(variableName(prefix, name)))
	}
	return err
}

func setFlag(flag *pflag.Flag, source string, values []string) error {
	if _, repeatable := flag.Value.(pflag.SliceValue); !repeatable && len(values) != 1 {
		return fmt.Errorf("%s: takes one value, not a list of %d", source, len(values))
	}
	for _, text := range values {
		if err := flag.Value.Set(text); err != nil {
			return fmt.Errorf("%s: %s", source, describeBadValue(flag, text, err))
		}
	}
	flag.Changed = true
	return nil
}

func describeBadValue(flag *pflag.Flag, text string, err error) string {
	switch flag.Value.Type() {
	case "bool":
		return fmt.Sprintf("%q is neither true nor false", text)
	case "duration":
		return fmt.Sprintf("%q is not a duration such as 30s, 5m or 2h", text)
	default:
		return fmt.Sprintf("invalid value %q: %v", text, err)
	}
}

// warnOfMisspeltVariables only warns, and only of near misses, because other software shares the prefix:
// Kubernetes sets KMASTER_PORT in every pod beside a service named kmaster.
func warnOfMisspeltVariables(cmd *cobra.Command, prefix string, known []string) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		rest, ours := strings.CutPrefix(name, prefix+"_")
		closest, near := suggest.Closest(strings.ReplaceAll(rest, "_", "-"), known)
		if meant := variableName(prefix, closest); ours && near && meant != name {
			fmt.Fprintf(cmd.ErrOrStderr(), "%s: warning: the variable %q is ignored; did you mean %s?\n", cmd.Root().Name(), name, meant)
		}
	}
}
