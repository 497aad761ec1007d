package hashutil

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type encodeFileFunc struct {
	Path string `arg:"fname,required"`
}

func (f *encodeFileFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	const bytesInLine = 57
	data, err := env.Host.View().ReadFile(f.Path)
	var lines strings.Builder
	for line := range slices.Chunk([]byte(data), bytesInLine) {
		lines.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
	}
	return lines.String(), err
}
