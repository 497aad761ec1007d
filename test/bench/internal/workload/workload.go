// Package workload writes the files that the benchmarks manage, and checks the outcome.
package workload

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Folders is how many folders the files are spread over, each with a state of its own.
const Folders = 10

// Files is a number of small files, spread over the folders. Every other one is a template.
// Each requires the one before it, and the first in a folder requires the folder.
type Files int

// File is one file of the workload.
type File struct {
	number int
	folder string
}

// FolderName is the name and the ID of a folder.
func FolderName(number int) string { return fmt.Sprintf("d%d", number) }

// In returns the files of one folder.
func (w Files) In(folder int) iter.Seq[File] {
	first := func(folder int) int { return (folder*int(w) + Folders - 1) / Folders }
	return func(yield func(File) bool) {
		for number := first(folder); number < first(folder+1) && yield(File{number, FolderName(folder)}); {
			number++
		}
	}
}

// Stem is the name without its ending.
func (f File) Stem() string { return fmt.Sprintf("f%05d", f.number) }

// Path is relative to the output folder.
func (f File) Path() string { return f.folder + "/" + f.Stem() + ".conf" }

// IsTemplate reports whether the source has variables.
func (f File) IsTemplate() bool { return f.number%2 == 1 }

// Context is a template's variables, in JSON.
func (f File) Context() string {
	return fmt.Sprintf(`{"svc": "svc%d", "port": "%d", "tier": "prod"}`, f.number, 10000+f.number)
}

// Source is the file's text, with each variable's name put into a format.
func (f File) Source(format string) string {
	return f.text(fmt.Sprintf(format, "svc"), fmt.Sprintf(format, "port"), fmt.Sprintf(format, "tier"))
}

// Expected is the text that must land.
func (f File) Expected() string {
	return f.text(fmt.Sprint("svc", f.number), fmt.Sprint(10000+f.number), "prod")
}

func (f File) text(svc, port, tier string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "# %s\n", f.Path())
	for option := range 18 {
		fmt.Fprintf(&text, "option_%02d = value-%05d-%02d-abcd\n", option, f.number, option)
	}
	if f.IsTemplate() {
		fmt.Fprintf(&text, "svc = %s\nport = %s\ntier = %s\n", svc, port, tier)
	}
	return text.String()
}

// Write writes a file, and the folders above it.
func Write(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

// WriteAll writes a version of each file below dir.
func (w Files) WriteAll(dir string, text func(File) string) error {
	for folder := range Folders {
		for f := range w.In(folder) {
			if err := Write(filepath.Join(dir, f.Path()), text(f)); err != nil {
				return err
			}
		}
	}
	return nil
}

// WriteStates writes into dir the SLS "bench", which puts the files below out. Salt and kminion both read it.
func (w Files) WriteStates(dir, out string) error {
	top := "include:\n"
	for folder := range Folders {
		previous := FolderName(folder)
		top += "  - bench." + previous + "\n"
		var sls strings.Builder
		fmt.Fprintf(&sls, "%s:\n  file.directory:\n    - name: %s/%[1]s\n    - mode: '0755'\n", previous, out)
		for f := range w.In(folder) {
			fmt.Fprintf(&sls, "%s:\n  file.managed:\n    - name: %s/%[1]s\n    - source: salt://src/%[1]s\n    - mode: '0644'\n", f.Path(), out)
			if f.IsTemplate() {
				fmt.Fprintf(&sls, "    - template: jinja\n    - context: %s\n", f.Context())
			}
			fmt.Fprintf(&sls, "    - require:\n      - file: %s\n", previous)
			previous = f.Path()
		}
		if err := Write(dir+"/bench/"+FolderName(folder)+".sls", sls.String()); err != nil {
			return err
		}
	}
	return errors.Join(Write(dir+"/bench/init.sls", top),
		w.WriteAll(dir+"/src", func(f File) string { return f.Source("{{ %s }}") }))
}

// Verify checks that out holds the workload and nothing else, modes included. It returns the time of the last write.
func (w Files) Verify(out string) (last time.Time, _ error) {
	if err := checkCount(out, Folders); err != nil {
		return last, err
	}
	for folder := range Folders {
		dir, count := filepath.Join(out, FolderName(folder)), 0
		if _, err := checkMode(dir, fs.ModeDir|0o755); err != nil {
			return last, err
		}
		for f := range w.In(folder) {
			written, err := checkFile(filepath.Join(out, f.Path()), f.Expected())
			if err != nil {
				return last, err
			}
			count++
			if written.After(last) {
				last = written
			}
		}
		if err := checkCount(dir, count); err != nil {
			return last, err
		}
	}
	return last, nil
}

func checkFile(path, want string) (written time.Time, _ error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return written, err
	}
	if string(text) != want {
		return written, fmt.Errorf("%s holds %q, want %q", path, text, want)
	}
	return checkMode(path, 0o644)
}

func checkMode(path string, want fs.FileMode) (written time.Time, _ error) {
	info, err := os.Lstat(path)
	if err != nil {
		return written, err
	}
	if info.Mode() != want {
		return written, fmt.Errorf("%s has the mode %v, want %v", path, info.Mode(), want)
	}
	return info.ModTime(), nil
}

func checkCount(dir string, want int) error {
	entries, err := os.ReadDir(dir)
	if err == nil && len(entries) != want {
		return fmt.Errorf("%s has %d entries, want %d", dir, len(entries), want)
	}
	return err
}
