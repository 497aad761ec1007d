package cloudconfig

import (
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
)

// maxContent bounds what all the entries of write_files unpack to.
const maxContent = 64 << 20

var octalMode = regexp.MustCompile(`^(0o)?0*[0-7]{1,4}$`)

// file is what the entries of write_files make of one path.
type file struct {
	line              int
	path, owner, mode string
	parts             []string
	appends, deferred bool
}

// files reads the entries. Those of one path become one file, since two states would each undo the other.
func (t *translator) files(entries []node) []*file {
	var files []*file
	byPath, room := map[string]*file{}, maxContent
	for _, entry := range entries {
		next := t.file(entry, room)
		if next == nil {
			continue
		}
		room -= len(next.parts[0])
		switch first := byPath[next.path]; {
		case first == nil:
			files, byPath[next.path] = append(files, next), next
		case first.deferred != next.deferred:
			t.fail(entry, "%s is also written at line %d; give both entries the same defer", next.path, first.line)
		case next.appends:
			first.parts = append(first.parts, next.parts...)
			first.owner, first.mode = cmp.Or(next.owner, first.owner), cmp.Or(next.mode, first.mode)
		default:
			*first = *next
		}
	}
	return files
}

func (t *translator) file(entry node, room int) *file {
	keys := t.mapping(entry, "an entry of write_files", "path", "content", "encoding", "owner", "permissions", "append", "defer")
	if keys == nil {
		return nil
	}
	name := t.text(keys["path"], "path")
	if !path.IsAbs(name) {
		t.fail(entry, "an entry of write_files needs an absolute path")
		return nil
	}
	content, err := decode(t.text(keys["content"], "content"), t.text(keys["encoding"], "encoding"), room)
	if err != nil {
		t.fail(entry, "%s: %v", name, err)
	}
	return &file{
		line: entry.Line, path: path.Clean(name), parts: []string{content},
		owner: t.text(keys["owner"], "owner"), mode: t.permissions(keys["permissions"]),
		appends: t.flag(keys["append"]), deferred: t.flag(keys["defer"]),
	}
}

func (t *translator) flag(n node) bool {
	set, ok := n.Value.(bool)
	if !ok && n.Value != nil {
		t.fail(n, "%s must be true or false", value.Str(n.Key))
	}
	return set
}

func (t *translator) permissions(n node) string {
	if n.Value == nil {
		return ""
	}
	mode := strings.TrimSpace(value.Str(n.Value))
	if _, isNumber := n.Value.(int); isNumber && !t.octal[n.Line] {
		t.fail(n, "cloud-init reads permissions without quotes or a leading zero as decimal; write them as '0644'")
	} else if !octalMode.MatchString(mode) {
		t.fail(n, "permissions must be octal, such as '0644'")
	}
	return mode
}

func decode(content, encoding string, room int) (string, error) {
	var reader io.Reader = strings.NewReader(content)
	encoding = strings.ToLower(strings.TrimSpace(encoding))
	name := strings.NewReplacer("gzip", "gz", "base64", "b64").Replace(encoding)
	if !slices.Contains([]string{"", "text/plain", "b64", "gz", "gz+b64"}, name) {
		return "", fmt.Errorf("the encoding %q is not one of text/plain, b64, gzip and gzip+b64", encoding)
	}
	if strings.HasSuffix(name, "b64") {
		reader = base64.NewDecoder(base64.StdEncoding, strings.NewReader(strings.Join(strings.Fields(content), "")))
	}
	var data []byte
	var err error
	if strings.HasPrefix(name, "gz") {
		reader, err = gzip.NewReader(reader)
	}
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(reader, int64(room)+1))
	}
	if err != nil {
		return "", fmt.Errorf("the content is not %s: %w", encoding, err)
	} else if len(data) > room {
		return "", errors.New("write_files is past the limit of 64 MiB of content")
	}
	return string(data), nil
}

func (t *translator) declareFiles(files []*file, deferred bool) {
	for _, f := range files {
		if f.deferred != deferred {
			continue
		}
		content := strings.Join(f.parts, "")
		function, arguments := "cloudconfig.written", value.NewDict("name", f.path, "contents", content)
		if f.appends {
			arguments.Set("append", true)
		} else {
			f.owner, f.mode = cmp.Or(f.owner, "root:root"), cmp.Or(f.mode, "0644")
		}
		// file.managed would turn CRLF into LF.
		if !f.appends && !strings.Contains(content, "\r") {
			function = "file.managed"
			arguments.Update(value.NewDict("contents_newline", strings.HasSuffix(content, "\n"), "makedirs", true, "dir_mode", "0755"))
		}
		user, group, _ := strings.Cut(f.owner, ":")
		for _, pair := range [][2]string{{"user", user}, {"group", group}, {"mode", f.mode}} {
			if setting := strings.TrimSpace(pair[1]); setting != "" {
				arguments.Set(pair[0], setting)
			}
		}
		t.declare(f.line, f.path, function, arguments)
	}
}
