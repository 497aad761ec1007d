package top

import (
	"cmp"
	"io/fs"
	"path"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

// PillarSettings are those of Salt's master that shape the pillar.
type PillarSettings struct {
	MergeLists bool
	FileTree   *FileTree // nil unless the pillar has that layout too
	Given      bool      // any of them is written, if with its default
}

// FileTree is Salt's file_tree pillar.
type FileTree struct {
	Root        string   // within the pillar folder; "" is that itself
	KeepNewline []string // globs of the files that keep their final line break
	Template    bool
	Renderer    string // for a template without a #! line
	Pos         diag.Pos
}

func (rd *reader) pillarSettings(sections map[string]codec.YAMLNode) (settings PillarSettings) {
	if section, given := sections["pillar_merge_lists"]; given {
		settings.Given, settings.MergeLists = true, rd.truth(section)
	}
	if section, given := sections["pillar_file_tree"]; given {
		settings.Given, settings.FileTree = true, rd.fileTree(section)
	}
	return settings
}

func (rd *reader) truth(entry codec.YAMLNode) bool {
	truth, isBool := entry.Value.(bool)
	if !isBool && entry.Value != nil {
		rd.fail(entry.Line, "%s must be true or false", value.Str(entry.Key))
	}
	return truth
}

func (rd *reader) fileTree(section codec.YAMLNode) *FileTree {
	fields := rd.fields(section, "pillar_file_tree", "root_dir", "keep_newline", "template", "render_default")
	text := func(name string) string { return rd.text(fields[name].Value, fields[name].Line, name) }
	f := &FileTree{
		Root: path.Clean(text("root_dir")), Template: rd.truth(fields["template"]), Renderer: cmp.Or(text("render_default"), "jinja|yaml"),
		Pos: rd.source.Pos(section.Line),
	}
	if !fs.ValidPath(f.Root) {
		rd.fail(fields["root_dir"].Line, "root_dir must be a folder within the pillar folder, such as files or .")
	} else if f.Root == "." {
		f.Root = ""
	}
	if keep := fields["keep_newline"]; keep.IsList() {
		for _, item := range keep.Children {
			f.KeepNewline = append(f.KeepNewline, rd.text(item.Value, item.Line, "a glob of keep_newline"))
		}
	} else if rd.truth(keep) {
		f.KeepNewline = []string{"*"}
	}
	return f
}
