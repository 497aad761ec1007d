// Package markup writes reports as Markdown, CSV and HTML, in which whatever came from a tree or a node stays text.
package markup

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"unicode/utf8"

	"kmaster/internal/ui/console"
)

var (
	punctuation = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "~", `\~`, "[", `\[`, "]", `\]`, "$", `\$`, "{", `\{`,
		"&", "&amp;", "<", "&lt;", ">", "&gt;", "|", "&#124;", "www.", `www\.`)
	// Forges find mentions, references, emoji and links after they undo escapes, so only an invisible break stops them.
	reference = regexp.MustCompile(`[@#!:%]+[^ ]`)
	// A line that starts so is a heading, a list, a rule or one of GitLab's quick actions.
	blockStart = regexp.MustCompile(`^(\d+[.)]( |$)|[-+=#/])`)
	backticks  = regexp.MustCompile("`+")
)

// Text returns Markdown that shows text on one line, with no formatting, link, mention or HTML.
func Text(text string) string {
	const invisibleBreak = "\x00" // console.Line leaves none
	text = reference.ReplaceAllStringFunc(strings.TrimSpace(console.Line(text)), func(match string) string {
		return strings.Join(strings.Split(match, ""), invisibleBreak)
	})
	text = strings.ReplaceAll(punctuation.Replace(text), invisibleBreak, "&#8203;")
	return blockStart.ReplaceAllStringFunc(text, func(start string) string {
		rest := strings.TrimLeft(start, "0123456789")
		return strings.TrimSuffix(start, rest) + `\` + rest
	})
}

// Code returns text as inline code.
func Code(text string) string {
	if text = console.Line(text); text == "" {
		return ""
	}
	quote := strings.Repeat("`", longestBackticks(text)+1)
	if strings.Trim(text, "` ") != text && strings.Trim(text, " ") != "" {
		text = " " + text + " "
	}
	return quote + text + quote
}

// Fence returns text as a block of code, which nothing in it can close. It must start a line, with no indent.
func Fence(language, text string) string {
	fence := strings.Repeat("`", max(3, longestBackticks(text)+1))
	return fence + language + "\n" + console.Text(strings.TrimSuffix(text, "\n")) + "\n" + fence + "\n"
}

func longestBackticks(text string) int {
	longest := 0
	for _, run := range backticks.FindAllString(text, -1) {
		longest = max(longest, len(run))
	}
	return longest
}

// Details returns body, which is Markdown, folded under summary, which is text.
func Details(summary, body string) string {
	return "<details><summary><code>" + html.EscapeString(console.Line(summary)) + "</code></summary>\n\n" + body + "\n</details>\n"
}

// Table returns a table whose first row is its heading. Cells are Markdown, such as Text and Code return.
func Table(rows [][]string) string {
	var table strings.Builder
	for i, row := range rows {
		for _, cell := range row {
			table.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		table.WriteString("|\n")
		if i == 0 {
			table.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return table.String()
}

// Clip returns the whole lines of text that fit in limit bytes and, if there are more, a line that says how many.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := strings.LastIndexByte(text[:limit], '\n') + 1
	if end > 0 {
		return text[:end] + fmt.Sprintf("... %s left out\n", console.Count(strings.Count(strings.TrimSuffix(text[end:], "\n"), "\n")+1, "line"))
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + fmt.Sprintf("... %s left out\n", console.Count(len(text)-limit, "byte"))
}
