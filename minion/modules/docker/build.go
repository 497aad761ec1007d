package docker

import (
	"archive/tar"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/dockerapi"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

type buildOptions struct {
	Arguments mapping `arg:"buildargs"`
	Cache     *bool   `arg:"cache"`
	Remove    *bool   `arg:"rm"`
}

func (o *buildOptions) UnmarshalValue(v value.Value) error { return decodeAll(o, v) }

func (p *imagePresent) dockerfile() string { return path.Clean(cmp.Or(p.Dockerfile, "Dockerfile")) }

func (p *imagePresent) checkFolder(env *state.Env) error {
	folder, err := files.Absolute("build", p.Build)
	if err != nil {
		return err
	} else if !fs.ValidPath(p.dockerfile()) {
		return arguments.Invalid("dockerfile", "want a path within the folder of the build")
	}
	_, err = env.Host.Stat(path.Join(folder, p.dockerfile()))
	return err
}

func (p *imagePresent) build(ctx context.Context, d daemon, view host.View, reference string) error {
	text, err := view.ReadFile(path.Join(p.Build, ".dockerignore"))
	if err != nil && !host.IsMissing(err) {
		return err
	}
	ignore, err := parseIgnore(text + "\n!" + p.dockerfile())
	if err != nil {
		return err
	}
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(pack(writer, os.DirFS(p.Build), ignore)) }()
	query := url.Values{
		"t": {reference}, "dockerfile": {p.dockerfile()}, "buildargs": {jsonOf(merged(p.Options.Arguments, nil))},
		"nocache": {strconv.FormatBool(p.Options.Cache != nil && !*p.Options.Cache)},
		"forcerm": {strconv.FormatBool(p.Options.Remove == nil || *p.Options.Remove)},
	}
	query["rm"] = query["forcerm"]
	return d.Follow(ctx, dockerapi.Request{Method: http.MethodPost, Path: "/build", Query: query, Body: reader}, nil)
}

// ignoreRule is a line of .dockerignore.
type ignoreRule struct {
	pattern *regexp.Regexp
	keeps   bool
}

var ignoreToken = regexp.MustCompile(`\*\*/?|\[[^\]]+\]|\\?.`)

func parseIgnore(text string) (rules []ignoreRule, err error) {
	wildcards := map[string]string{"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		glob, keeps := strings.CutPrefix(strings.TrimSpace(line), "!")
		if glob == "" || line[0] == '#' {
			continue
		}
		pattern, err := regexp.Compile("^" + ignoreToken.ReplaceAllStringFunc(strings.TrimPrefix(path.Clean(glob), "/"), func(token string) string {
			if len(token) > 1 && token[0] == '[' {
				return token
			}
			return cmp.Or(wildcards[token], regexp.QuoteMeta(strings.TrimPrefix(token, `\`)))
		}) + "(/|$)")
		if err != nil {
			return nil, fmt.Errorf(".dockerignore: %q is not a pattern", glob)
		}
		rules = append(rules, ignoreRule{pattern, keeps})
	}
	return rules, nil
}

func isIgnored(rules []ignoreRule, name string) (ignored bool) {
	for _, rule := range rules {
		if rule.pattern.MatchString(name) {
			ignored = !rule.keeps
		}
	}
	return ignored
}

// pack writes the folder's files, folders and links as root's.
func pack(out io.Writer, folder fs.FS, ignore []ignoreRule) error {
	archive := tar.NewWriter(out)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." || isIgnored(ignore, name) || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return err
		}
		info, err := entry.Info()
		target := ""
		if err == nil && entry.Type() == fs.ModeSymlink {
			target, err = fs.ReadLink(folder, name)
		}
		if err != nil {
			return err
		}
		header, err := tar.FileInfoHeader(info, target)
		if err != nil {
			return err
		}
		header.Name, header.Uid, header.Gid, header.Uname, header.Gname = name, 0, 0, "", ""
		if err := archive.WriteHeader(header); err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := folder.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(archive, file)
		return err
	})
	return cmp.Or(err, archive.Close())
}
