package cmd

import (
	"bufio"
	"cmp"
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"kmaster/internal/base/shellquote"
	"kmaster/internal/salt/arguments"
)

// startWords returns the start of the command line that runs a script. In a folder that is mounted noexec, that names
// the interpreter which the kernel would have chosen.
func startWords(script, shell string) (string, error) {
	if !errors.Is(unix.Access(script, unix.X_OK), unix.EACCES) {
		return shellquote.Quote(script), nil
	}
	file, err := os.Open(script)
	if err != nil {
		return "", err
	}
	defer file.Close()
	first, _ := bufio.NewReader(file).ReadSlice('\n') // a script may have one line, or a long one
	words := []string{cmp.Or(shell, "/bin/sh")}
	if line, ok := strings.CutPrefix(string(first), "#!"); ok && strings.TrimSpace(line) != "" {
		// All that follows the interpreter is one argument.
		line = strings.TrimSpace(line)
		words = []string{line}
		if end := strings.IndexAny(line, " \t"); end >= 0 {
			words = []string{line[:end], strings.TrimSpace(line[end:])}
		}
	} else if strings.HasPrefix(string(first), "\x7fELF") {
		return "", arguments.Invalid("cwd", "the program's folder is mounted noexec; name one that is not")
	}
	words = append(words, script)
	for i, word := range words {
		words[i] = shellquote.Always(word)
	}
	return strings.Join(words, " "), nil
}
