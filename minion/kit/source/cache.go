package source

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"kmaster/internal/base/durable"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/store"
)

// The endings of the notes that are kept beside a download, or in its place.
const etagNote, sumNote = ".etag", ".sum"

// Fetched completes a download into the minion's cache, for content that is needed while planning.
// With no checksum it is fetched each time, except for drift, which goes by the last apply. Other sources are returned as they are.
func (f Found) Fetched(env *state.Env) (Found, error) {
	if f.Content.Size >= 0 {
		return f, nil
	}
	if env.DataDir == "" {
		return f, offlineError{WithoutCredentials(f.URL)}
	}
	cached := f.cachePath(env)
	content, err := openCached(cached)
	valid := env.Drift
	if err == nil && f.digest.algorithm != "" {
		valid, err = f.Matches(content)
	}
	if err != nil || !valid {
		if err := f.download(cached, err == nil); err != nil {
			return f, err
		}
		content, err = openCached(cached)
	}
	f.Content = content
	if err != nil {
		return f, err
	}
	if f.request != nil && f.request.Forget {
		return f.unlinked(cached)
	}
	return f, markUsed(cached)
}

// unlinked takes a download out of the cache, and reads it through a descriptor, which closes when it is collected.
// If it has no checksum, its own stays behind: drift must go by what this run has fetched.
func (f Found) unlinked(cached string) (Found, error) {
	file, err := os.Open(cached)
	if err != nil {
		return f, err
	}
	size := f.Content.Size
	f.Content.Open = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, 0, size)), nil }
	if err := os.Remove(cached); err != nil || f.digest.algorithm != "" {
		return f, err
	}
	sum, err := f.Checksum()
	if err != nil {
		return f, err
	}
	return f, writeNote(cached+sumNote, sum)
}

// Discard deletes the copy that Fetched has kept of a download, if there is one.
func (f Found) Discard(env *state.Env) error {
	if env.DataDir == "" || !isWebURL(f.URL) {
		return nil
	}
	return os.RemoveAll(f.cachePath(env))
}

// IsCached reports whether the cache has a download with the expected checksum.
func (f Found) IsCached(env *state.Env) (bool, error) {
	content, err := openCached(f.cachePath(env))
	if env.DataDir == "" || f.digest.algorithm == "" || host.IsMissing(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return f.Matches(content)
}

// CachedChecksum returns the SHA-256 of the copy that an apply has kept of a download, in the form of Found.Checksum; "" if there is none.
func CachedChecksum(env *state.Env, url string) (string, error) {
	content, err := openCached(filepath.Join(cacheFolder(env), cacheName(url)))
	if env.DataDir == "" || host.IsMissing(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return Found{Content: content}.Checksum()
}

func cacheName(url string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(url))) }

func cacheFolder(env *state.Env) string { return env.DataDir.Path(store.Downloads) }

// cachePath keeps apart what a dry run fetches with no checksum: drift repair would put it in place.
func (f Found) cachePath(env *state.Env) string {
	name := cacheName(f.URL)
	if f.digest.algorithm == "" && env.DryRun && !env.Drift {
		name += ".preview"
	}
	return filepath.Join(cacheFolder(env), name)
}

func openCached(name string) (host.Content, error) {
	info, err := os.Stat(name)
	if err != nil {
		return host.Content{}, err
	}
	return host.Content{Size: info.Size(), Open: func() (io.ReadCloser, error) { return os.Open(name) }}, nil
}

// download syncs its file, since nothing could show that one with no checksum was torn by a power cut.
func (f Found) download(name string, haveCopy bool) error {
	useETag := f.request != nil && f.request.UseETag && f.digest.algorithm == ""
	if useETag && haveCopy {
		f.request.etag = readNote(name + etagNote)
	}
	body, err := f.Content.Open()
	if errors.Is(err, errNotModified) {
		return nil
	} else if err != nil {
		return err
	}
	defer body.Close()
	// The old tag goes first, so that no crash leaves it beside other content.
	folder := filepath.Dir(name)
	if err := errors.Join(durable.MkdirAll(folder, 0o700), trimDownloads(folder), os.RemoveAll(name+etagNote)); err != nil {
		return err
	}
	err = durable.Write(name, 0o600, func(file io.Writer) error {
		_, err := io.Copy(file, body)
		return err
	})
	if err != nil || !useETag || f.request.etag == "" {
		return err
	}
	return writeNote(name+etagNote, f.request.etag)
}

func readNote(name string) string {
	text, _ := os.ReadFile(name) // without it, the file is fetched
	return string(text)
}

func writeNote(name, text string) error {
	return durable.Write(name, 0o600, func(file io.Writer) error {
		_, err := io.WriteString(file, text)
		return err
	})
}
