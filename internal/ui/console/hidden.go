package console

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/term"
)

const ctrlC, ctrlD, ctrlH, ctrlU, backspace = 3, 4, 8, 21, 127

var errNothingRead = errors.New("cancelled")

// ReadHidden reads in to its end, or up to limit bytes. On a terminal it prompts, and shows nothing of what is typed.
func ReadHidden(ctx context.Context, in io.Reader, prompt io.Writer, limit int) ([]byte, error) {
	read := io.ReadAll
	if file, ok := in.(*os.File); ok && IsTerminal(file) {
		// Raw, since a terminal cuts an edited line at 4,096 bytes without a word.
		before, err := term.MakeRaw(int(file.Fd()))
		if err != nil {
			return nil, err
		}
		defer fmt.Fprintln(prompt)
		defer term.Restore(int(file.Fd()), before) //nolint:errcheck // there is no other way to try
		fmt.Fprint(prompt, "Value (not shown; Enter ends one line, Ctrl-D several pasted ones): ")
		read = readTyped
	}
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read(io.LimitReader(in, int64(limit)))
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, errNothingRead
	}
}

// readTyped tells a paste by the text that comes with its first line break. The shell must not get the rest of it.
func readTyped(in io.Reader) ([]byte, error) {
	var typed []byte
	keys := make([]byte, 4096)
	for {
		n, err := in.Read(keys)
		if errors.Is(err, io.EOF) {
			return nil, errors.New("the value is too long for a terminal, or the terminal has closed")
		} else if err != nil {
			return nil, err
		}
		for _, key := range bytes.ReplaceAll(keys[:n], []byte("\r\n"), []byte("\n")) {
			switch key {
			case ctrlC:
				return nil, errNothingRead
			case ctrlD:
				return typed, nil
			case ctrlU:
				typed = typed[:bytes.LastIndexByte(typed, '\n')+1]
			case backspace, ctrlH:
				_, size := utf8.DecodeLastRune(typed)
				typed = typed[:len(typed)-size]
			case '\r':
				typed = append(typed, '\n')
			default:
				typed = append(typed, key)
			}
		}
		if at := bytes.IndexByte(typed, '\n'); at >= 0 && at == len(typed)-1 {
			return typed, nil
		}
	}
}
