package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	pb "kmaster/proto/kmaster/v1"
)

// contentOf sums up what git keeps of the parts of a tree, so that every checkout of it has the same sum, whatever its
// umask, its folders' names and its commit.
func contentOf(parts ...[]*pb.ManifestFile) string {
	sum := sha256.New()
	for part, files := range parts {
		for _, file := range files {
			fmt.Fprintf(sum, "%d %q %q %t\n", part, file.GetPath(), file.GetHash(), file.GetMode()&0o100 != 0)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}
