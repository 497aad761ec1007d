package pkgrepo

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"kmaster/internal/salt/python/fnmatch"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/modules/pkg"
)

// lastOverrides sorts after the usual names, such as the 99-config_manager.repo of dnf config-manager.
const lastOverrides = pkg.DNFOverrides + "/zz-kmaster.repo"

// overrides is dnf5's files of settings that outrank a repository's own, in the order in which it applies them.
type overrides []document

func readOverrides(view host.View) (all overrides, err error) {
	for _, file := range pkg.OverrideFiles(view) {
		d, err := read(view, file)
		if err != nil {
			return nil, err
		}
		all = append(all, d)
	}
	return all, nil
}

// lastSetting returns the last section that gives the repository a setting, and its file; "" if there is none.
func (o overrides) lastSetting(id, key string) (file string, found section) {
	for _, d := range o {
		for i, l := range d.Lines {
			if heading := sectionStart.FindStringSubmatch(l.Text); heading != nil && fnmatch.Match(heading[1], id) {
				s := section{d.Text, heading[1], i}
				if _, from, to := s.setting(key); to > from {
					file, found = d.path, s
				}
			}
		}
	}
	return file, found
}

// set sees to it that no override gives the repository another value. One that is the vendor's, or that is for
// other repositories too, is outranked and not edited.
func (o *overrides) set(id, key, text string) error {
	file, s := o.lastSetting(id, key)
	if file == "" {
		return nil
	}
	if old, _, _ := s.setting(key); meaning(old) == meaning(text) {
		return nil
	}
	if path.Dir(file) != pkg.DNFOverrides || s.id != id {
		if path.Base(file) >= path.Base(lastOverrides) {
			return fmt.Errorf("%s overrides %s for this repository; change it there", file, key)
		}
		at := slices.IndexFunc(*o, func(d document) bool { return d.path == lastOverrides })
		if at < 0 {
			at, *o = len(*o), append(*o, document{path: lastOverrides, Text: edit.Parse("")})
		}
		s = section{Text: (*o)[at].Text, id: id}
		if _, end := s.bounds(); end == 0 {
			s.Append("[" + id + "]")
		}
	}
	_, from, to := s.setting(key)
	s.Lines = slices.Delete(s.Lines, from, to)
	s.Insert(from, key+"="+strings.Join(strings.Fields(text), " "))
	return nil
}
