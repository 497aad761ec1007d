package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const adviceIfEmpty = "kmaster_advice_if_empty"

// safeguards are the settings without which a command may do more, check less or read another tree than was meant.
// In whichever command, an empty variable or key for one of them is not taken for unset.
var safeguards = []string{
	dryRunFlag, "batch", "canary", "soak", "max-failures", "rollback", "confirm-within", "timeout",
	"exit-code", "strict", "inventory",
	"tree", "states", "pillar", "grains", "data-dir",
	"ttl", "certificate-life", "keep-days", "keep-jobs", "keep-results", "keep-revisions", "keep-grace",
}

// NeverEmpty is for a flag that narrows what a command reaches. Without it, a script's variable that is not set would
// quietly lift the limit.
func NeverEmpty(cmd *cobra.Command, name, advice string) {
	if err := cmd.Flags().SetAnnotation(name, adviceIfEmpty, []string{advice}); err != nil {
		panic(err)
	}
}

// checkNotEmpty looks at whichever is given first: the flag, its variable, or its setting, which may be nil.
func checkNotEmpty(flag *pflag.Flag, prefix string, setting any) error {
	advice := flag.Annotations[adviceIfEmpty]
	if advice == nil {
		if flag.Changed || !slices.Contains(safeguards, flag.Name) {
			return nil
		}
		advice = []string{"give it a value, or remove it"}
		if flag.Value.Type() == "bool" {
			advice[0] = "set it to true or false, or remove it"
		}
	}
	source := variableName(prefix, settingOf(flag))
	text, given := os.LookupEnv(source)
	switch entry, inFile := setting.(configEntry); {
	case flag.Changed:
		source, text = "--"+flag.Name, flag.Value.String()
	case !IsSetting(flag), !given && !inFile:
		return nil
	case !given:
		source, text = fmt.Sprintf("%s: %s", entry.pos, flag.Name), strings.Join(entry.values, "")
	}
	if strings.TrimSpace(text) == "" {
		return Usagef("%s is empty: %s", source, advice[0])
	}
	return nil
}
