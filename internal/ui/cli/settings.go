package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

const (
	configFlag      = "config"
	commandLineOnly = "kmaster_command_line_only"
	otherSetting    = "kmaster_setting"

	prefixAnnotation = "variable-prefix"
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

// IsSetting reports whether a variable or the config file can fill a flag. That leaves out --help and --version too:
// scripts that install kmaster set KMASTER_VERSION.
func IsSetting(flag *pflag.Flag) bool {
	_, excluded := flag.Annotations[commandLineOnly]
	_, builtIn := flag.Annotations[cobra.FlagSetByCobraAnnotation]
	return !excluded && !builtIn
}

// flagNames covers all the program's commands, since one config file serves them all.
type flagNames struct {
	settings []string // sorted
	others   []string
}

func flagNamesOf(root *cobra.Command) (names flagNames) {
	for _, cmd := range AllCommands(root) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if IsSetting(flag) {
				names.settings = append(names.settings, settingOf(flag))
			} else {
				names.others = append(names.others, flag.Name)
			}
		})
	}
	slices.Sort(names.settings)
	names.settings = slices.Compact(names.settings)
	return names
}

func prefixOf(cmd *cobra.Command) string { return cmd.Root().Annotations[prefixAnnotation] }

func variableName(prefix, flag string) string {
	return prefix + "_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// loadSettings returns the variables, as strings, over the config file's entries.
func loadSettings(cmd *cobra.Command, known flagNames) (*viper.Viper, error) {
	settings := viper.New()
	settings.SetEnvPrefix(prefixOf(cmd))
	settings.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	settings.AutomaticEnv()
	if err := settings.BindPFlag(configFlag, cmd.Flags().Lookup(configFlag)); err != nil {
		return nil, err
	}
	path := settings.GetString(configFlag)
	if path == "" {
		return settings, nil
	}
	entries, err := readConfig(path, known)
	if _, unreadable := errors.AsType[*unreadableConfig](err); unreadable && !OnCommandLine(cmd, configFlag) {
		// Such as the admin.yaml of a master that is being restored.
		return nil, fmt.Errorf("%w; %s names it, and --config= uses none", err, variableName(prefixOf(cmd), configFlag))
	} else if err != nil {
		return nil, err
	}
	return settings, settings.MergeConfigMap(entries)
}

// fillFlags gives each flag of cmd that was not on the command line its variable's value, or the config file's.
func fillFlags(cmd *cobra.Command, known flagNames) error {
	prefix := prefixOf(cmd)
	settings, err := loadSettings(cmd, known)
	if err != nil {
		return err
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if err != nil {
			return
		}
		name := settingOf(flag)
		setting := settings.Get(name)
		if err = checkNotEmpty(flag, prefix, setting); err != nil || flag.Changed || !IsSetting(flag) {
			return
		}
		switch found := setting.(type) {
		case string:
			err = setFlag(flag, variableName(prefix, name), []string{strings.TrimSpace(found)})
		case configEntry:
			if len(found.values) > 0 {
				err = setFlag(flag, fmt.Sprintf("%s: %s", found.pos, name), found.values)
			}
		}
	})
	// A join token or a key must not reach the programs that states run.
	for _, name := range known.settings {
		err = errors.Join(err, os.Unsetenv(variableName(prefix, name)))
	}
	return err
}

func setFlag(flag *pflag.Flag, source string, values []string) error {
	if _, repeatable := flag.Value.(pflag.SliceValue); !repeatable && len(values) != 1 {
		return fmt.Errorf("%s: takes one value, not a list of %d", source, len(values))
	}
	for _, text := range values {
		if strings.HasPrefix(text, "~/") { // or a folder named ~ is made, which is dangerous to remove
			return fmt.Errorf("%s: only a shell expands the ~ of %q: write the whole path", source, text)
		}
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
	case "int":
		return fmt.Sprintf("%q is not a whole number", text)
	default:
		return fmt.Sprintf("invalid value %q: %v", text, err)
	}
}
