package modules_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/engine"
	"kmaster/minion/modules"
)

// everyState stands for the function in the rows of Salt's state-wide keywords.
const everyState = "*"

// notInSalt are the modules and functions that need no table.
var notInSalt = []string{"check", "cloudconfig", "etcd", "git.config", "kubernetes", "pkg.available", "pki", "system.rebooted"}

// saltArguments reads the tables of the arguments that Salt 3007.8 heeds, by function.
func saltArguments(t *testing.T) map[string][]string {
	tables, _ := filepath.Glob("testdata/salt/*.tsv") // the pattern is well formed
	args := map[string][]string{}
	for _, table := range tables {
		data, err := os.ReadFile(table)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(data)) {
			switch fields := strings.Fields(line); {
			case len(fields) == 0 || strings.HasPrefix(line, "#"):
			case len(fields) == 2:
				args[fields[0]] = append(args[fields[0]], fields[1])
			default:
				t.Errorf("%s: want a function and an argument, got %q", table, line)
			}
		}
	}
	return args
}

// places returns how an argument is accounted for.
func places(name string, args any, unsupported []string, noEffect map[string]string) []string {
	var found []string
	if arguments.Takes(args, name) {
		found = append(found, "implemented")
	}
	if slices.ContainsFunc(unsupported, func(entry string) bool { return entry == name || strings.HasPrefix(entry, name+"=") }) {
		found = append(found, "refused")
	}
	if noEffect[name] != "" {
		found = append(found, "without effect")
	}
	return found
}

func TestEveryArgumentOfSaltIsAccountedFor(t *testing.T) {
	tables, catalog, common := saltArguments(t), modules.Catalog(), engine.CommonArguments()
	isCommon := func(name string) bool {
		return slices.Contains(common.Keywords, name) || len(places(name, common.Arguments, common.Unsupported, common.NoEffect)) == 1
	}
	if len(tables[everyState]) == 0 {
		t.Error("there is no table of the state-wide keywords")
	}
	for _, name := range tables[everyState] {
		if !isCommon(name) {
			t.Errorf("the keyword %s must be one of implemented, refused and without effect", name)
		}
	}
	for function := range tables {
		if function != everyState && catalog[function] == nil {
			t.Errorf("%s has a table, and does not exist", function)
		}
	}
	for function, definition := range catalog {
		module, _, _ := strings.Cut(function, ".")
		if len(tables[function]) == 0 && !slices.Contains(notInSalt, module) && !slices.Contains(notInSalt, function) {
			t.Errorf("%s has no table of Salt's arguments in testdata/salt", function)
		}
		for _, name := range tables[function] {
			found := places(name, definition.New(), definition.Unsupported, definition.NoEffect)
			if len(found) > 1 || len(found) == 0 && !isCommon(name) {
				t.Errorf("%s: %s must be one of implemented, refused and without effect, and is %q", function, name, found)
			}
		}
	}
}
