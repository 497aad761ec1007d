package main

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"kmaster/internal/ui/cli"
)

// optionsWidth fits a page of 80 columns, after its indent.
const optionsWidth = 71

// codeOrMarkup matches a `code span`, which help text shares with Markdown, or a character that only Markdown gives a meaning.
var codeOrMarkup = regexp.MustCompile("`[^`]*`|[\\\\*_\\[\\]<>&#|]")

// indented matches text that is laid out by hand.
var indented = regexp.MustCompile(`(?m)^[ \t]`)

// writePages changes the commands as it goes, since cobra reads their help text as Markdown.
func writePages(root *cobra.Command, version, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root.DisableAutoGenTag = true
	root.InitDefaultVersionFlag()
	for _, cmd := range cli.AllCommands(root) {
		toMarkdown(cmd)
	}
	// Cobra's own list of options has no placeholders such as DIR, so toMarkdown has written that of --help.
	for _, cmd := range cli.AllCommands(root) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	}
	return doc.GenManTree(root, &doc.GenManHeader{Source: root.Name() + " " + version, Manual: "kmaster manual"}, dir)
}

func toMarkdown(cmd *cobra.Command) {
	cmd.InitDefaultHelpFlag()
	var page strings.Builder
	for paragraph := range strings.SplitSeq(cmp.Or(cmd.Long, cmd.Short+"."), "\n\n") {
		if indented.MatchString(paragraph) {
			page.WriteString(verbatim(paragraph))
		} else {
			page.WriteString(escape(paragraph) + "\n\n")
		}
	}
	page.WriteString(commandList(cmd))
	page.WriteString("# OPTIONS\n" + verbatim(cmd.LocalFlags().FlagUsagesWrapped(optionsWidth)))
	if cmd.HasAvailableInheritedFlags() {
		page.WriteString("# GLOBAL OPTIONS\n" + verbatim(cmd.InheritedFlags().FlagUsagesWrapped(optionsWidth)))
	}
	cmd.Long, cmd.Short, cmd.Use = page.String(), escape(cmd.Short), escape(cmd.Use+" [flags]")
}

func commandList(cmd *cobra.Command) string {
	if !cmd.HasAvailableSubCommands() {
		return ""
	}
	var list strings.Builder
	list.WriteString("# COMMANDS\n")
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			list.WriteString("**" + child.Name() + "**\n: " + escape(child.Short) + "\n\n")
		}
	}
	return list.String()
}

func verbatim(text string) string { return "```\n" + strings.TrimRight(text, "\n") + "\n```\n\n" }

func escape(text string) string {
	return codeOrMarkup.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '`' {
			return match
		}
		return `\` + match
	})
}
