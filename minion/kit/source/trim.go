package source

import (
	"io/fs"
	"os"
	"time"

	"kmaster/internal/api/blob"
)

const (
	// A download that was used this recently stays, since the run that fetched it may not have read it yet.
	inUseFor = 24 * time.Hour
	// spareDownloads is how much of the others is kept.
	spareDownloads = 256 << 20
)

// markUsed notes the use of a download in its time of modification.
func markUsed(name string) error { return os.Chtimes(name, time.Time{}, time.Now()) }

// trimDownloads deletes the downloads that have been out of use the longest.
func trimDownloads(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var unused []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > inUseFor {
			unused = append(unused, info)
		}
	}
	return blob.TrimOldest(dir, unused, spareDownloads)
}
