package render

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// The gpg renderer does no work here. A pillar file's messages become ciphertexts as it is read, and the name only
// allows them to be decrypted.

// withoutGPG takes that stage out of a pipeline.
func withoutGPG(pipeline string) (rest string, had bool) {
	stages := strings.Split(strings.Join(strings.Fields(pipeline), ""), "|")
	others := slices.DeleteFunc(slices.Clone(stages), func(stage string) bool { return stage == "gpg" })
	return strings.Join(others, "|"), len(others) < len(stages)
}

// NamesGPG reports whether the #! line of a text, or else the pipeline, has the gpg renderer.
func NamesGPG(text, pipeline string) bool {
	if line, isNamed := strings.CutPrefix(strings.TrimPrefix(text, "\ufeff"), "#!"); isNamed && !strings.HasPrefix(line, "/") {
		pipeline, _, _ = strings.Cut(line, "\n")
	}
	_, has := withoutGPG(pipeline)
	return has
}

// Nested renders a file by its #! line, or else by pipeline, to a text or to data.
func (r *Renderer) Nested(ctx context.Context, file tree.File, pipeline string) (value.Value, error) {
	text, err := r.cache.text(file)
	if err != nil {
		return nil, err
	}
	source, err := r.expand(ctx, file, text, pipeline, nil)
	if err != nil {
		return nil, err
	}
	if source.format == "" && strings.HasPrefix(text, "#!") && !strings.HasPrefix(text, "#!/") {
		return strings.TrimPrefix(source.Text, "\n"), nil // it stands for the #! line
	}
	return source.value(source.format == "yaml")
}
