package file

import (
	"context"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

func isEmpty(info host.Info) bool { return info.Size == 0 && !info.IsDir() }

type blockDeviceFunc struct {
	Path string `arg:"name,required"`
}

func (f *blockDeviceFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	info, err := env.Host.View().Stat(f.Path)
	if host.IsMissing(err) {
		return false, nil
	}
	return info.Mode&(fs.ModeDevice|fs.ModeCharDevice) == fs.ModeDevice, err
}

// guessFunc is file.is_text and is_binary, which judge a file by its start. Neither holds for what is not a file.
type guessFunc struct {
	textPath
	Size int `arg:"blocksize"`

	test func(start string) bool
}

func (f *guessFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	if info, err := env.Host.View().Stat(f.Path); host.IsMissing(err) || err == nil && !info.IsFile() {
		return false, nil
	}
	content, err := env.Host.View().Open(f.Path)
	if err != nil {
		return nil, err
	}
	opened, err := content.Open()
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	start, err := io.ReadAll(io.LimitReader(opened, int64(min(f.Size, host.MaxText))))
	return f.test(string(start)), err
}

func looksLikeText(start string) bool {
	return !strings.Contains(start, "\x00") && (utf8.ValidString(start) || !mostlyOdd([]byte(start), "\n\r\t\f\b"))
}

func looksBinary(start string) bool {
	return strings.Contains(start, "\x00") || !utf8.ValidString(start) || mostlyOdd([]rune(start), "\n\r\t\b")
}

// mostlyOdd is Salt's test: more than three in ten characters are neither printable ASCII nor among the usual controls.
func mostlyOdd[T byte | rune](text []T, usual string) bool {
	odd := 0
	for _, c := range text {
		if (c < ' ' || c > '~') && !strings.ContainsRune(usual, rune(c)) {
			odd++
		}
	}
	return odd*10 > len(text)*3
}
