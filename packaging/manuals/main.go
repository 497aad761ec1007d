// Manuals writes a program's man pages and completion scripts from its commands.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	master "kmaster/cmd/kmaster/root"
	minion "kmaster/cmd/kminion/root"
	"kmaster/internal/ui/cli"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "manuals:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 3 || args[0] != "kmaster" && args[0] != "kminion" {
		return errors.New("usage: manuals kmaster|kminion VERSION SHARE-FOLDER")
	}
	root, version, share := commands(args[0]), args[1], args[2]
	return errors.Join(writeCompletions(root, share), writePages(root, version, filepath.Join(share, "man", "man1")))
}

func commands(program string) *cobra.Command {
	root, prefix := master.Command(), master.EnvPrefix
	if program == "kminion" {
		root, prefix = minion.Command(), minion.EnvPrefix
	}
	cli.Prepare(root, prefix)
	return root
}

func writeCompletions(root *cobra.Command, share string) error {
	for path, write := range map[string]func(string) error{
		"bash-completion/completions/" + root.Name():         func(path string) error { return root.GenBashCompletionFileV2(path, true) },
		"zsh/site-functions/_" + root.Name():                 root.GenZshCompletionFile,
		"fish/vendor_completions.d/" + root.Name() + ".fish": func(path string) error { return root.GenFishCompletionFile(path, true) },
	} {
		path = filepath.Join(share, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := write(path); err != nil {
			return err
		}
	}
	return nil
}
