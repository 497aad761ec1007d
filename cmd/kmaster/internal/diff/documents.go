package diff

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"kmaster/internal/salt/tree"
)

var (
	documentName = regexp.MustCompile(`(?i)(^|/)((readme|license|licence|copying|changelog|authors|codeowners)(\.txt)?|[^/]+\.(md|rst|adoc)|pillar\.example|` +
		`\.git(ignore|attributes|keep|modules|lab-ci\.yml)|\.editorconfig)$|^\.github/`)
	// servedFolder is where states take files from by names that they may put together.
	servedFolder = regexp.MustCompile(`(^|/)(files|templates)/`)
	treeURL      = regexp.MustCompile(`salt://((?:\{\{.*?\}\}|[^\s'",\]}?])*)`)
	variablePart = regexp.MustCompile(`\{\{.*?\}\}`)
)

// documents tells documentation from the files that a state may put on a node.
type documents struct{ urls func() *regexp.Regexp }

func documentsOf(v *version) documents {
	return documents{sync.OnceValue(func() *regexp.Regexp {
		files, _ := v.files.States.Under("") // editsOf has listed them
		patterns := map[string]bool{}
		for _, file := range files {
			if !isSLS(file) && path.Ext(file.Path) != ".jinja" {
				continue
			}
			text, _ := file.Text() // no state comes from a file that is not text
			for _, url := range treeURL.FindAllStringSubmatch(text, -1) {
				literals := variablePart.Split(strings.Trim(url[1], "/"), -1)
				if strings.Trim(strings.Join(literals, ""), "/") == "" {
					continue
				}
				for i, literal := range literals {
					literals[i] = regexp.QuoteMeta(literal)
				}
				patterns[strings.Join(literals, ".*")] = true
			}
		}
		urls, err := regexp.Compile(`^(` + strings.Join(slices.Collect(maps.Keys(patterns)), "|") + `)(/|$)`)
		if err != nil { // too many to tell, so any file may be among them
			return regexp.MustCompile(`^`)
		}
		return urls
	})}
}

// has reports whether a file is named like a document, and no salt:// URL of the tree can lead to it.
func (d documents) has(file tree.File) bool {
	return documentName.MatchString(file.Path) && !servedFolder.MatchString(file.Path) && !d.urls().MatchString(file.Path)
}
