package source

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"kmaster/minion/state"
)

// Discard deletes the copy that Fetched has kept of a download, if there is one.
func (f Found) Discard(env *state.Env) error {
	return os.RemoveAll(filepath.Join(env.DataDir, "downloads", fmt.Sprintf("%x", sha256.Sum256([]byte(f.URL)))))
}
