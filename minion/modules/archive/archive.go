// Package archive holds the state function that unpacks tar and zip archives, as file steps.
package archive

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

// Definitions lists the package's functions.
func Definitions() []state.Definition {
	return []state.Definition{{
		Name: "archive.extracted", Summary: "Unpacks a tar or zip archive, if any of its files is missing.", Reach: state.Files,
		Traits: state.Traits{IgnoresUnknown: true},
		New: func() state.Function {
			return &extracted{EnforceToplevel: true, ExtractPerms: true, KeepSource: true, TrimOutput: maxListed}
		},
		Unsupported: []string{
			"password", "excludes", "runas", "template",
		},
		NoEffect: map[string]string{"list_options": "No program lists the archive; its content tells how it is compressed."},
	}}
}

type extracted struct {
	Name string `arg:"name,required" doc:"The folder to unpack into."`
	source.Spec
	source.Signatures
	files.Ownership
	Format           string  `arg:"archive_format" doc:"tar or zip; the content tells which, and how it is compressed."`
	Options          options `arg:"options,tar_options" doc:"Options as for tar, of which --strip-components, --exclude, --no-same-owner, --no-same-permissions and --skip-old-files (or -k) have an effect."`
	IfMissing        string  `arg:"if_missing" doc:"Do nothing if this path exists."`
	EnforceToplevel  bool    `arg:"enforce_toplevel" doc:"Refuse an archive that is not one folder."`
	Overwrite        bool    `arg:"overwrite" doc:"Unpack whenever a file differs from the archive's."`
	SourceHashUpdate bool    `arg:"source_hash_update" doc:"Unpack again when the archive has changed."`
	Force            bool    `arg:"force" doc:"Delete what is in the way, such as a folder where the archive has a file."`
	Clean            bool    `arg:"clean" doc:"Before unpacking, delete what is at the archive's top-level names."`
	CleanParent      bool    `arg:"clean_parent" doc:"Before unpacking, delete the whole folder."`
	ExtractPerms     bool    `arg:"extract_perms" doc:"Use the modes that a zip archive records."`
	OwnershipOn      string  `arg:"enforce_ownership_on" doc:"The path below which user and group apply; by default the archive's top-level names."`
	KeepSource       bool    `arg:"keep_source,keep" doc:"Keep a download in the minion's cache."`
	ETag             bool    `arg:"use_etag" doc:"With no source_hash, ask the server whether the cached download is current."`
	SkipListCheck    bool    `arg:"skip_files_list_verify" doc:"With source_hash_update, look at no file while source_hash is that of the archive last unpacked."`
	LikeUnzip        bool    `arg:"use_cmd_unzip" doc:"Use the modes that a zip archive records whatever extract_perms says, as unzip does."`
	TrimOutput       trim    `arg:"trim_output" doc:"How many names to report; True means 100."`
}

// maxListed bounds the names in a report.
const maxListed = 1000

type trim int

// UnmarshalValue implements state.Unmarshaler.
func (t *trim) UnmarshalValue(v value.Value) error {
	count, err := strconv.Atoi(value.Str(v))
	switch {
	case v == true:
		*t = 100
	case err == nil && count > 0:
		*t = trim(min(count, maxListed))
	case value.Truth(v):
		return errors.New("want True or a number of names")
	}
	return nil
}

func (e *extracted) check() error {
	var err error
	e.Name, err = files.Absolute("name", e.Name)
	if err != nil {
		return err
	}
	switch {
	case !slices.Contains([]string{"", "tar", "zip"}, strings.ToLower(e.Format)):
		return arguments.Unsupported("archive_format", "%s is not supported; there are tar and zip", e.Format)
	case e.SkipListCheck && e.SkipVerify:
		return arguments.Invalid("skip_files_list_verify", "give either skip_files_list_verify or skip_verify")
	case e.Clean && e.CleanParent:
		return arguments.Invalid("clean_parent", "give either clean or clean_parent")
	case e.OwnershipOn != "" && !host.Within(path.Clean(e.OwnershipOn), e.Name):
		return arguments.Invalid("enforce_ownership_on", "%s is not within %s", e.OwnershipOn, e.Name)
	case e.IfMissing != "":
		_, err = files.Absolute("if_missing", e.IfMissing)
	}
	return err
}

func (e *extracted) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if err := e.check(); err != nil {
		return state.Plan{}, err
	}
	if e.IfMissing != "" {
		if _, err := env.Host.Stat(e.IfMissing); !host.IsMissing(err) {
			return state.Plan{Comment: e.IfMissing + " exists"}, err
		}
	}
	e.UseETag, e.Signed = e.ETag, e.Signatures
	x, err := e.begin(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	needed, err := x.needsUnpacking(ctx)
	if err == nil && needed {
		err = x.unpack(ctx)
	}
	if err == nil && !x.trusted {
		err = x.enforceOwner()
	}
	if err == nil && !e.KeepSource && x.found != nil && (!needed || !env.DryRun) {
		err = x.found.Discard(env)
	}
	plan := state.Plan{Comment: "The archive's files are in " + e.Name, Changes: x.changes}
	if needed {
		plan.Comment = fmt.Sprintf("Unpack %d entries into %s", len(x.members), e.Name)
	} else if len(x.changes) > 0 {
		plan.Comment = "Set the owner of the archive's files in " + e.Name
	}
	return plan, err
}
