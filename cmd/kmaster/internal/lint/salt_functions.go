package lint

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"

	"kmaster/internal/salt/tree"
)

//go:embed salt_functions.txt
var saltFunctionList string

// saltModule is a state module or an execution module of Salt.
type saltModule struct{ rule, name string }

// saltFunctions has the functions of each, under the rule that reports one which we lack.
var saltFunctions = sync.OnceValue(func() map[saltModule][]string {
	found, rules := map[saltModule][]string{}, map[string]string{"state": unsupportedState.name, "function": unsupportedFunction.name}
	for line := range strings.Lines(saltFunctionList) {
		if words := strings.Fields(line); rules[words[0]] != "" {
			found[saltModule{rules[words[0]], words[1]}] = words[2:]
		}
	}
	return found
})

// needSaltMaster are the modules of Salt that work only with its own master or minion.
var needSaltMaster = strings.Fields("state saltutil mine pillar publish event schedule beacon beacons grains sys minion salt")

// explainLacks says, of each function that we lack, whether Salt on the node would provide it.
// ofWorkflows has the origins of the workflows' files.
func (l *linter) explainLacks(ofWorkflows map[string]bool) {
	for i := range l.found.all {
		f := &l.found.all[i]
		module, function, dotted := strings.Cut(f.unsupported, ".")
		if !dotted || f.Rule != unsupportedState.name && f.Rule != unsupportedFunction.name {
			continue
		}
		file, inSalt := l.files.files[f.File], slices.Contains(saltFunctions()[saltModule{f.Rule, module}], function)
		switch {
		case file != nil && file.inPillar:
			if f.Rule == unsupportedFunction.name && f.Fix == unsupportedFunction.fix {
				f.Fix = inPlaceOfPillarCode
			}
		case file != nil && file.Path == tree.TopName, ofWorkflows[f.File]:
		case inSalt && !slices.Contains(needSaltMaster, module):
			l.needSalt(f)
		case !inSalt && f.Rule == unsupportedState.name && l.isLongForm(*f, module):
			// Any data of the form {ID: {key: [word]}} reads like that, as a pillar file among the states does.
			f.Rule, f.unsupported = invalidState.name, ""
			f.Message = module + "." + function + " is no state function of kmaster, of Salt or of the tree"
			if f.Fix == unsupportedState.fix {
				f.Fix = "Correct the name, add the folder that has its _states with --states, or move this file out of the states if it is data."
			}
		}
	}
}

// isLongForm reports whether a state has its module as a key, and its function as an item below that.
func (l *linter) isLongForm(f Finding, module string) bool {
	key := regexp.MustCompile(`(?m)(^|[\s{,])['"]?` + regexp.QuoteMeta(module) + `['"]?:(\s|$)`)
	text := l.files.text(f.File)
	return key.MatchString(text) && !strings.Contains(text, f.unsupported)
}

func (l *linter) needSalt(f *Finding) {
	if !l.WithSalt {
		f.NeedsSalt, f.Message = true, f.Message+"; it needs Salt on the node"
		f.Fix += " Or install Salt for the node's Python, and check with --with-salt."
		return
	}
	f.Message, f.Fix = f.unsupported+" is left to Salt on the node, so it was not checked", "Try it with a dry run on a node."
	if f.Rule == unsupportedFunction.name && f.Severity != Note {
		f.Severity, f.Message = Warning, f.Message+", nor was what depends on its result"
	} else {
		f.Severity = Note
	}
	f.Rule, f.NeedsSalt, f.unsupported = unchecked.name, true, ""
}
