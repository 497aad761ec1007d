package pip

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"time"

	"kmaster/minion/host"
)

// distribution is an installed package.
type distribution struct {
	name, version string // the name as its authors spell it
	requires      []string
	folder        string // of the search path
	written       time.Time
	origin        origin
	files         string // a checksum of them, for a package from an address, whose code may change within a version
}

// origin is direct_url.json, which pip writes for a package that does not come from an index.
type origin struct {
	URL    string `json:"url"`
	Folder string `json:"subdirectory"`
	Repo   struct {
		Commit    string `json:"commit_id"`
		Requested string `json:"requested_revision"`
	} `json:"vcs_info"`
	Dir struct {
		Editable bool `json:"editable"`
	} `json:"dir_info"`
}

func (d *distribution) String() string { return d.name + "==" + d.version }

// inventory is what a Python has installed. It is read from the packages' own files, which is much quicker than asking
// pip, and lets the drift monitor watch them.
type inventory struct {
	packages  map[string]*distribution // by normalized name
	variables map[string]string
}

type inventoryKey struct{ python, target string }

func (p python) inventory(ctx context.Context, view host.View) (inventory, error) {
	return host.Cached(view, inventoryKey{p.interpreter.Key(), p.target}, func() (inventory, error) { return p.readInventory(ctx, view) })
}

func (p python) readInventory(ctx context.Context, view host.View) (inventory, error) {
	d, err := p.describe(ctx, view)
	if err != nil {
		return inventory{}, err
	}
	if p.target != "" {
		d.Path = []string{p.target}
	}
	all := inventory{map[string]*distribution{}, d.Variables}
	for _, folder := range d.Path {
		names, err := view.ReadDir(folder)
		if err != nil && !host.IsMissing(err) {
			return all, err
		}
		for _, name := range names {
			found, err := readDistribution(view, folder, name)
			if err != nil {
				return all, err
			} else if found == nil {
				continue
			}
			// With --target, pip leaves the description of the version that it replaces.
			key := normalize(found.name)
			if known := all.packages[key]; known == nil || known.folder == folder && found.written.After(known.written) {
				all.packages[key] = found
			}
		}
	}
	return all, nil
}

// readDistribution returns nil for a name that describes no package.
func readDistribution(view host.View, folder, name string) (*distribution, error) {
	at := path.Join(folder, name)
	var file string
	switch {
	case strings.HasPrefix(name, "~"): // left by a removal that was interrupted
		return nil, nil
	case strings.HasSuffix(name, ".dist-info"):
		file, _ = firstFile(view, at+"/METADATA")
	case strings.HasSuffix(name, ".egg-info"), name == "EGG-INFO":
		file, _ = firstFile(view, at+"/PKG-INFO", at)
	}
	if file == "" {
		return nil, nil
	}
	text, err := view.ReadFile(file)
	if err != nil {
		return nil, err
	}
	d := &distribution{folder: folder}
	for line := range strings.Lines(text) {
		field, content, _ := strings.Cut(strings.TrimRight(line, "\r\n"), ":")
		if content = strings.TrimSpace(content); field == "" {
			break
		}
		switch field {
		case "Name":
			d.name = cmp.Or(d.name, content)
		case "Version":
			d.version = cmp.Or(d.version, content)
		case "Requires-Dist":
			d.requires = append(d.requires, content)
		}
	}
	if d.name == "" {
		return nil, nil
	}
	if info, err := view.Stat(file); err == nil {
		d.written = info.Changed
	}
	if text, err := view.ReadFile(at + "/direct_url.json"); err == nil && json.Unmarshal([]byte(text), &d.origin) == nil {
		if record, err := view.ReadFile(at + "/RECORD"); err == nil {
			d.files, _ = host.Text(record).SHA256() // a text can always be read
		}
	}
	return d, nil
}

// provider returns the package that was installed for a requirement, whatever its version or revision.
func (i inventory) provider(r requirement) *distribution {
	if r.name != "" {
		return i.packages[r.name]
	}
	for _, d := range i.packages {
		if d.isFrom(r) {
			return d
		}
	}
	return nil
}

func (d *distribution) isFrom(r requirement) bool {
	if d.origin.URL == "" { // as after setup.py develop
		return r.editable && (r.address == "file://"+d.folder || r.address+"/src" == "file://"+d.folder)
	}
	return plainAddress(d.origin.URL) == r.address && d.origin.Folder == r.folder && d.origin.Dir.Editable == r.editable
}

func (i inventory) applies(r requirement) bool {
	result, valid := holds(r.marker, i.variables, "")
	return result || !valid
}

// meets reports whether the right release is installed.
func (i inventory) meets(r requirement) bool {
	d := i.provider(r)
	switch {
	case d == nil:
		return r.constraint
	case r.inRepo && r.editable: // pip records only the folder of its clone
		return true
	case r.address != "":
		return d.isFrom(r) && (r.revision == d.origin.Repo.Requested || r.revision == d.origin.Repo.Commit)
	}
	return !slices.ContainsFunc(r.clauses, func(c clause) bool { return !c.admits(d.version) })
}

// lacksDependency reports whether a package that a requirement's extras need is missing or, if deep, any that it needs.
// Their versions do not count, since pip itself accepts a conflict.
func (i inventory) lacksDependency(r requirement, deep bool, seen map[string]bool) bool {
	d := i.provider(r)
	if d == nil {
		return true
	}
	key := d.name + " " + strings.Join(r.extras, ",")
	if seen[key] || !deep && len(r.extras) == 0 {
		return false
	}
	seen[key] = true
	return slices.ContainsFunc(d.requires, func(text string) bool {
		dependency, err := parseRequirement(text, "/")
		neededFor := func(extra string) bool {
			result, valid := holds(dependency.marker, i.variables, extra)
			return result && valid
		}
		if err != nil || neededFor("") && !deep || !neededFor("") && !slices.ContainsFunc(r.extras, neededFor) {
			return false
		}
		return i.lacksDependency(dependency, deep, seen)
	})
}

// changedSince returns the packages that an earlier inventory lacks, or has otherwise, as name==version.
func (i inventory) changedSince(before inventory) (changed []string) {
	for key, d := range i.packages {
		if old := before.packages[key]; old == nil || old.version != d.version || old.origin != d.origin || old.files != d.files {
			changed = append(changed, d.String())
		}
	}
	slices.Sort(changed)
	return changed
}
