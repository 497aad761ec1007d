package npm

import (
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"

	"kmaster/minion/kit/tool"
)

// spec is a package as npm install takes it.
type spec struct {
	text     string
	name     string // empty for a URL or a path
	versions *semver.Constraints
	mayMove  bool // it is a tag, a URL or a path, so only npm can tell what it stands for
	fetched  bool // from a URL or a path, so its code may change within a version
}

var (
	specForm    = regexp.MustCompile(`^((?:@[\w~-][\w.~-]*/)?\w[\w.~-]*)(?:@(.*))?$`)
	archiveForm = regexp.MustCompile(`\.(tgz|tar|tar\.gz)$`)
)

func parseSpec(text string) spec {
	s := spec{text: strings.TrimSpace(text), mayMove: true, fetched: true}
	found := specForm.FindStringSubmatch(s.text)
	if found == nil || archiveForm.MatchString(found[1]) && found[2] == "" || found[1] == "git" && strings.Contains(found[2], ":") {
		return s
	}
	s.name, s.fetched = found[1], strings.ContainsAny(found[2], ":/")
	if found[2] == "" {
		s.mayMove = false
	} else if versions, err := semver.NewConstraint(found[2]); err == nil {
		s.versions, s.mayMove = versions, false
	}
	return s
}

func (s spec) String() string { return tool.WithoutCredentials(s.text) }

// admits takes "" for a package that is not installed.
func (s spec) admits(installed string) bool {
	if s.versions == nil || installed == "" {
		return installed != ""
	}
	version, err := semver.NewVersion(installed)
	return err == nil && s.versions.Check(version)
}
