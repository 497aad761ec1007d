package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/internal/base/suggest"
)

const dryRunFlag = "dry-run"

// One typo turns a name this short into another word: KMASTER_UID is no misspelling of KMASTER_ID.
const shortSetting = 3

// otherWordsForDryRun are what Salt, Puppet and haste call a dry run.
var otherWordsForDryRun = []string{"test", "noop", "dry"}

// checkVariables refuses a variable that is a near miss of a setting, since the command would run without that setting.
// It passes over all others, because other software shares the prefix: Kubernetes sets KMASTER_PORT in every pod beside
// a service named kmaster.
func checkVariables(cmd *cobra.Command, known flagNames) (err error) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		setting, sure := meantSetting(cmd, name, known)
		meant := variableName(prefixOf(cmd), setting)
		switch {
		case setting == "" || meant == name:
		case sure:
			err = errors.Join(err, fmt.Errorf("the variable %q is not a setting; did you mean %s? Rename or unset it", name, meant))
		default:
			Warn(cmd, fmt.Sprintf("the variable %q is ignored; did you mean %s?", name, meant))
		}
	}
	return err
}

// meantSetting returns the setting that a variable is or resembles, if any.
func meantSetting(cmd *cobra.Command, variable string, known flagNames) (setting string, sure bool) {
	asFlag := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "-")) }
	prefix, hasDryRun := asFlag(prefixOf(cmd))+"-", cmd.Flags().Lookup(dryRunFlag) != nil
	name, ours := strings.CutPrefix(asFlag(variable), prefix)
	switch {
	case !ours: // a typo in the prefix counts for a dry run alone: MASTER_KEY is somebody else's
		if _, near := suggest.Closest(name, []string{prefix + dryRunFlag}); near && hasDryRun {
			return dryRunFlag, true
		}
		return "", false
	case slices.Contains(known.settings, name):
		return name, true
	case slices.Contains(known.others, name):
		return "", false
	case hasDryRun && slices.Contains(otherWordsForDryRun, name):
		return dryRunFlag, true
	}
	setting, _ = suggest.Closest(name, known.settings)
	return setting, len(setting) > shortSetting
}
