package pkg

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/system/process"
)

const detailsDate = "2006-01-02T15:04:05Z"

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return fnmatch.Match(glob, name) })
}

// controlField is a field of a control file, with its continuation lines.
var controlField = regexp.MustCompile(`(?m)^([\w-]+): ?(.*(?:\n[ \t].*)*)`)

func (apt) details(_ context.Context, view host.View, globs []string) (map[string]*value.Dict, error) {
	text, err := view.ReadFile(dpkgStatus)
	found := map[string]*value.Dict{}
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		for s := range stanzas(paragraph) {
			if strings.HasSuffix(s.status, " installed") && matchesAny(globs, s.name) {
				found[s.name] = debianDetails(view, s, paragraph)
			}
		}
	}
	return found, err
}

func debianDetails(view host.View, s stanza, paragraph string) *value.Dict {
	fields := map[string]string{}
	for _, field := range controlField.FindAllStringSubmatch(paragraph, -1) {
		fields[field[1]] = field[2]
	}
	source, _, _ := strings.Cut(fields["Source"], " ")
	installed := ""
	if list, err := view.Stat("/var/lib/dpkg/info/" + s.name + ".list"); err == nil {
		installed = list.Modified.UTC().Format(detailsDate)
	}
	return withoutEmpty(value.NewDict(
		"name", s.name, "version", s.version, "architecture", s.architecture,
		"source", cmp.Or(source, s.name), "group", fields["Section"], "packager", fields["Maintainer"], "vendor", fields["Origin"],
		"url", fields["Homepage"], "install_date", installed, "license", licenses(view, s.name), "description", fields["Description"]+"\n"))
}

func licenses(view host.View, name string) string {
	text, _ := view.ReadFile("/usr/share/doc/" + name + "/copyright") // small systems leave it out
	var found []string
	for line := range strings.Lines(strings.ToValidUTF8(text, "")) {
		if license, ok := strings.CutPrefix(line, "License:"); ok {
			found = append(found, strings.TrimSpace(license))
		}
	}
	slices.Sort(found)
	return strings.Join(slices.Compact(found), ", ")
}

func withoutEmpty(fields *value.Dict) *value.Dict {
	for _, key := range fields.Keys() {
		if fields.Get(key) == "" {
			fields.Delete(key)
		}
	}
	return fields
}

// rpmDetails is Salt's name for each of rpm's tags.
var rpmDetails = [][2]string{
	{"name", "%{NAME}"}, {"epoch", "%{EPOCH}"}, {"version", "%{VERSION}"}, {"release", "%{RELEASE}"}, {"arch", "%{ARCH}"},
	{"vendor", "%{VENDOR}"}, {"group", "%{GROUP}"}, {"source", "%{SOURCERPM}"}, {"size", "%{LONGSIZE}"}, {"license", "%{LICENSE}"},
	{"packager", "%{PACKAGER}"}, {"url", "%{URL}"}, {"build_host", "%{BUILDHOST}"}, {"build_date", "%{BUILDTIME}"},
	{"install_date", "%{INSTALLTIME}"}, {"relocations", "%|PREFIXES?{[%{PREFIXES} ]}:{(not relocatable)}|"},
	{"signature", "%|DSAHEADER?{%{DSAHEADER:pgpsig}}:{%{RSAHEADER:pgpsig}}|"}, {"summary", "%{SUMMARY}"}, {"description", "%{DESCRIPTION}"},
}

// details takes the newest of a package that is installed in several versions.
func (d dnf) details(ctx context.Context, view host.View, globs []string) (map[string]*value.Dict, error) {
	const endOfField, endOfPackage = "\x1f", "\x1e"
	var format strings.Builder
	for _, field := range rpmDetails {
		format.WriteString(field[1] + endOfField)
	}
	format.WriteString("%{EPOCHNUM}:%{VERSION}-%{RELEASE}" + endOfPackage)
	argv := append([]string{"rpm", "--query", "--all", "--queryformat", format.String(), "--"}, globs...)
	result, err := view.Query(ctx, process.Command{Argv: argv, Env: dnfEnv})
	if err != nil {
		return nil, err
	}
	text, err := result.Whole("rpm")
	found, newest := map[string]*value.Dict{}, map[string]string{}
	for entry := range strings.SplitSeq(text, endOfPackage) {
		fields := strings.Split(entry, endOfField)
		name, version := fields[0], fields[len(fields)-1]
		if len(fields) == len(rpmDetails)+1 && (newest[name] == "" || d.compare(version, newest[name]) > 0) {
			found[name], newest[name] = rpmFields(fields), version
		}
	}
	return found, err
}

func rpmFields(fields []string) *value.Dict {
	described := value.NewDict()
	for i, field := range rpmDetails {
		key, text := field[0], strings.TrimSpace(fields[i])
		if seconds, err := strconv.Atoi(text); err == nil && strings.HasSuffix(key, "_date") {
			described.Set(key+"_time_t", seconds)
			text = time.Unix(int64(seconds), 0).UTC().Format(detailsDate)
		}
		if key != "name" && (text != "(none)" || !slices.Contains([]string{"epoch", "packager", "url"}, key)) {
			described.Set(key, text)
		}
	}
	return described
}
