package backupkey

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

const maxKeyFile = 64 << 10

type passphrase struct {
	cmd        *cobra.Command
	file, text string
}

func addPassphrase(cmd *cobra.Command) *passphrase {
	p, flags := &passphrase{cmd: cmd}, cmd.Flags()
	flags.StringVar(&p.file, "passphrase-file", "", "`file` with the passphrase; otherwise KMASTER_PASSPHRASE has it, or it is asked for")
	flags.StringVar(&p.text, "passphrase", "", "for the variable only, since other users can read a command line")
	flags.Lookup("passphrase").Hidden = true
	return p
}

func (p *passphrase) typed() bool {
	return cli.OnCommandLine(p.cmd, "passphrase-file") || cli.OnCommandLine(p.cmd, "passphrase")
}

// get drops the space around a passphrase, so that it is the same from every source.
func (p *passphrase) get(alternative string, confirm bool) (text string, err error) {
	switch {
	case p.file != "":
		text, err = readText(p.file)
	case p.text != "":
		text = p.text
	case console.IsTerminal(os.Stdin):
		text, err = p.ask(confirm)
	default:
		err = cli.Usagef("there is no terminal to ask for a passphrase: pass --passphrase-file or %s, or set KMASTER_PASSPHRASE", alternative)
	}
	switch text = strings.TrimSpace(text); {
	case err != nil:
		return "", err
	case text == "":
		return "", errors.New("the passphrase is empty")
	case strings.Contains(text, "\n"):
		return "", errors.New("the passphrase has more than one line")
	}
	return text, nil
}

func (p *passphrase) ask(confirm bool) (string, error) {
	text, err := p.prompt("Passphrase: ")
	if err != nil || !confirm {
		return text, err
	}
	again, err := p.prompt("Once more: ")
	if err == nil && again != text {
		err = errors.New("the passphrases differ")
	}
	return text, err
}

// prompt puts the terminal back itself when it is interrupted, since the read goes on.
func (p *passphrase) prompt(question string) (string, error) {
	terminal := int(os.Stdin.Fd())
	before, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	fmt.Fprint(p.cmd.ErrOrStderr(), question)
	defer fmt.Fprintln(p.cmd.ErrOrStderr())
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = term.ReadPassword(terminal)
		done <- err
	}()
	select {
	case err := <-done:
		return string(text), err
	case <-p.cmd.Context().Done():
		return "", errors.Join(p.cmd.Context().Err(), term.Restore(terminal, before))
	}
}

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxKeyFile+1))
	if len(data) > maxKeyFile {
		return "", fmt.Errorf("%s is past the key file limit of %d KiB", path, maxKeyFile>>10)
	}
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 { // as UTF-16, a passphrase would be one that nobody can type
		return "", fmt.Errorf("%s is not text in UTF-8", path)
	}
	return strings.TrimPrefix(string(data), "\ufeff"), err
}
