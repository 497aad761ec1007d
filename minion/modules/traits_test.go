package modules_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"kmaster/minion/modules"
)

var (
	singlingOut = regexp.MustCompile(`\.IsAny\([^)]*\)|\.FunctionName\(\) [!=]= "[^"]+"`)
	quoted      = regexp.MustCompile(`"([^"]*)"`)
)

// A misspelt name in a list such as WritesWhole would match nothing, silently.
func TestEveryFunctionThatTheCodeSinglesOutExists(t *testing.T) {
	exists := map[string]bool{}
	for name := range modules.Catalog() {
		module, _, _ := strings.Cut(name, ".")
		exists[name], exists[module] = true, true
	}
	source, seen := os.DirFS("../.."), map[string]bool{}
	check := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		code, err := fs.ReadFile(source, path)
		for _, name := range quoted.FindAllStringSubmatch(strings.Join(singlingOut.FindAllString(string(code), -1), " "), -1) {
			seen[name[1]] = true
			if !exists[name[1]] {
				t.Errorf("%s names %s, which is no state module or function", path, name[0])
			}
		}
		return err
	}
	for _, folder := range []string{"cmd", "internal", "minion"} {
		if err := fs.WalkDir(source, folder, check); err != nil {
			t.Fatal(err)
		}
	}
	// One name each from writesFreshBytes, IsEdit and WritesWhole.
	for _, name := range []string{"ssh_known_hosts.present", "file.blockreplace", "file.serialize"} {
		if !seen[name] {
			t.Errorf("the search missed the list that has %s", name)
		}
	}
}
