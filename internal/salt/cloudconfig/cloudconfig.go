// Package cloudconfig translates a #cloud-config file into the states that do what cloud-init would.
package cloudconfig

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/shellquote"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

// doneFolder has a file for each runcmd that has succeeded.
const doneFolder = "/var/lib/kminion-runcmd"

// Is reports whether a text starts with the line #cloud-config.
func Is(text string) bool {
	first, _, _ := strings.Cut(strings.TrimLeft(text, "\ufeff \t\r\n"), "\n")
	return strings.EqualFold(strings.TrimSpace(first), "#cloud-config")
}

type node = codec.YAMLNode

type translator struct {
	bundle, origin string
	octal          map[int]bool // the lines that have permissions with a leading zero and no quotes
	states         []node
	earlier        []value.Value // those states, as requisites
	problems       diag.List
}

// Translate returns the parsed SLS that stands for a file, with the file's lines. The error is a diag.List.
func Translate(bundle, origin, text string) (codec.YAMLNode, error) {
	root, err := codec.ParseYAML(origin, []byte(text), codec.ParseOptions{})
	if err != nil || root.Value == nil {
		return node{}, err
	}
	t := &translator{bundle: bundle, origin: origin, octal: map[int]bool{}}
	for _, plain := range codec.PlainScalars([]byte(text)) {
		if len(plain.Path) > 0 && plain.Path[len(plain.Path)-1] == "permissions" && strings.HasPrefix(plain.Text, "0") {
			t.octal[plain.Line] = true
		}
	}
	keys := t.mapping(root, "#cloud-config", "write_files", "packages", "runcmd")
	files := t.files(t.list(keys["write_files"]))
	t.declareFiles(files, false)
	t.packages(keys["packages"])
	t.declareFiles(files, true)
	t.commands(keys["runcmd"])
	slices.SortStableFunc(t.problems, func(a, b diag.Problem) int { return a.Line - b.Line })
	return mappingOf(root.Line, t.states...), t.problems.Err()
}

func (t *translator) fail(at node, format string, args ...any) {
	t.problems = append(t.problems, diag.At(diag.Pos{File: t.origin, Line: at.Line}, format, args...))
}

// mapping returns the entries of n by their keys, and refuses those that are not known.
func (t *translator) mapping(n node, what string, known ...string) map[string]node {
	if !n.IsMapping() {
		t.fail(n, "%s must be a mapping", what)
		return nil
	}
	entries := map[string]node{}
	for _, entry := range n.Children {
		key := value.Str(entry.Key)
		entries[key] = entry
		if !slices.Contains(known, key) {
			t.fail(entry, "the key %q is not supported in %s, which takes %s%s", key, what, strings.Join(known, ", "), suggest.DidYouMean(key, known))
		}
	}
	return entries
}

func (t *translator) list(n node) []node {
	if n.Value != nil && !n.IsList() {
		t.fail(n, "%s must be a list", value.Str(n.Key))
		return nil
	}
	return n.Children
}

// text returns a string, which is empty for a key that is not there.
func (t *translator) text(n node, what string) string {
	text, ok := n.Value.(string)
	if !ok && n.Value != nil {
		t.fail(n, "%s is read as %s, not as text; quote it", what, value.TypeName(n.Value))
	}
	return text
}

func (t *translator) packages(section node) {
	var wanted []value.Value
	for _, item := range t.list(section) {
		name, isName := item.Value.(string)
		name, version, _ := strings.Cut(name, "=")
		if !isName && item.IsList() && len(item.Children) == 2 {
			name, version = t.text(item.Children[0], "the name"), t.text(item.Children[1], "the version")
		} else if !isName {
			t.fail(item, "a package must be a name or [name, version]")
		}
		if version == "" {
			wanted = append(wanted, name)
		} else {
			wanted = append(wanted, value.NewDict(name, version))
		}
	}
	if wanted != nil {
		t.declare(section.Line, "packages", "pkg.installed", value.NewDict("pkgs", value.NewList(wanted...)))
	}
}

// commands makes one script of runcmd, as cloud-init does. A node runs each such script until it has succeeded once.
func (t *translator) commands(section node) {
	var lines []string
	for _, item := range t.list(section) {
		if !item.IsList() {
			lines = append(lines, t.text(item, "the command"))
			continue
		}
		words := make([]string, len(item.Children))
		for i, word := range item.Children {
			words[i] = shellquote.Always(t.word(word))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	script := strings.Join(lines, "\n")
	if strings.TrimSpace(script) == "" {
		return
	}
	done := fmt.Sprintf("%s/%s-%.8x", doneFolder, t.bundle, sha256.Sum256([]byte(script)))
	t.declare(section.Line, "runcmd", "cmd.run",
		value.NewDict("name", script, "shell", "/bin/sh", "cwd", "/", "creates", done, "require", value.NewList(slices.Clone(t.earlier)...)))
	t.declare(section.Line, "runcmd-done", "file.managed", value.NewDict(
		"name", done, "contents", "", "makedirs", true, "live_only", true, "require", value.NewList(t.earlier[len(t.earlier)-1])))
}

// word takes no number, since YAML turns 0644 or 1.10 into another one.
func (t *translator) word(n node) string {
	if n.Value == nil {
		t.fail(n, "the argument is read as null, not as text; quote it")
	}
	return t.text(n, "the argument")
}

func (t *translator) declare(line int, id, function string, arguments *value.Dict) {
	id = t.bundle + ":" + id
	list, items := node{Key: function, Line: line}, value.NewList()
	for key, v := range arguments.All() {
		argument := mappingOf(line, node{Key: key, Value: v, Line: line})
		list.Children, items.Items = append(list.Children, argument), append(items.Items, argument.Value)
	}
	list.Value = items
	declaration := mappingOf(line, list)
	declaration.Key = id
	module, _, _ := strings.Cut(function, ".")
	t.states, t.earlier = append(t.states, declaration), append(t.earlier, value.NewDict(module, id))
}

func mappingOf(line int, entries ...node) node {
	dict := value.NewDict()
	for _, entry := range entries {
		dict.Set(entry.Key, entry.Value)
	}
	return node{Value: dict, Line: line, Children: entries}
}
