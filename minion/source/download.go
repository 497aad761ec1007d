package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"kmaster/internal/durable"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// maxDownload is the limit on one file.
const maxDownload = 2 << 30

// Redact returns a URL without the parts that may hold credentials.
func Redact(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "the URL"
	}
	parsed.User, parsed.RawQuery = nil, ""
	return parsed.String()
}

func (s Spec) remote(ctx context.Context, env *state.Env, address string, hasFallback bool) (Found, error) {
	if s.Hash == "" && !s.SkipVerify {
		return Found{}, state.Invalid("source", "the download %s needs source_hash, or skip_verify: True", Redact(address))
	}
	if hasFallback {
		body, err := get(ctx, address)
		if err != nil {
			return Found{}, absentError{err}
		}
		body.Close()
	}
	found := Found{URL: address, Mode: 0o644}
	if !s.SkipVerify {
		var err error
		if found.digest, err = s.expectedDigest(ctx, env, address); err != nil {
			return Found{}, err
		}
	}
	want := found.digest
	found.Content = host.Content{Size: -1, Open: verified(func() (io.ReadCloser, error) { return get(ctx, address) }, address, want)}
	if want.algorithm == "sha256" {
		found.Content.Hash = want.hex
	}
	if s.SkipVerify {
		// With no checksum, only the bytes can tell whether the file differs.
		return found.Fetched(env)
	}
	return found, nil
}

func get(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	var response *http.Response
	if err == nil {
		// Otherwise Go would unpack a .gz that a server labels with Content-Encoding.
		request.Header.Set("Accept-Encoding", "identity")
		response, err = http.DefaultClient.Do(request)
	}
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot download %s: %w", Redact(address), err)
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("cannot download %s: %s", Redact(address), response.Status)
	}
	return &bounded{ReadCloser: response.Body, address: address}, nil
}

// bounded ends a download that is past the limit.
type bounded struct {
	io.ReadCloser
	address string
	size    int64
}

func (b *bounded) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if b.size += int64(n); b.size > maxDownload {
		return n, fmt.Errorf("%s is past the limit of 2 GiB for one file", Redact(b.address))
	}
	return n, err
}

// verifier turns the end of a source into an error if its checksum is wrong.
type verifier struct {
	io.ReadCloser
	address string
	want    digest
	sum     hash.Hash
}

type opener = func() (io.ReadCloser, error)

func verified(open opener, address string, want digest) opener {
	if want.algorithm == "" {
		return open
	}
	return func() (io.ReadCloser, error) {
		body, err := open()
		if err != nil {
			return nil, err
		}
		return &verifier{body, address, want, algorithms[want.algorithm]()}, nil
	}
}

func (v *verifier) Read(buffer []byte) (int, error) {
	n, err := v.ReadCloser.Read(buffer)
	v.sum.Write(buffer[:n])
	if errors.Is(err, io.EOF) {
		if got := (digest{v.want.algorithm, hex.EncodeToString(v.sum.Sum(nil))}); got != v.want {
			err = v.want.mismatch(v.address, got)
		}
	}
	return n, err
}

// offlineError counts as something missing, since a real node could supply it.
type offlineError struct{ url string }

func (e offlineError) Error() string { return e.url + " is not downloaded offline" }

func (offlineError) Unwrap() error { return os.ErrNotExist }

// Fetched completes a download into the minion's cache, for content that is needed while planning.
// With no checksum it is fetched each time, except for drift, which goes by the last apply. Other sources are returned as they are.
func (f Found) Fetched(env *state.Env) (Found, error) {
	if f.Content.Size >= 0 {
		return f, nil
	}
	if env.DataDir == "" {
		return f, offlineError{Redact(f.URL)}
	}
	cached := f.cachePath(env)
	content, err := openCached(cached)
	valid := env.Drift
	if err == nil && f.digest.algorithm != "" {
		valid, err = f.Matches(content)
	}
	if err != nil || !valid {
		if err := download(f.Content, cached); err != nil {
			return f, err
		}
		content, err = openCached(cached)
	}
	if f.Content = content; err == nil {
		err = markUsed(cached)
	}
	return f, err
}

// Discard deletes the copy that Fetched has kept of a download, if there is one.
func (f Found) Discard(env *state.Env) error {
	if env.DataDir == "" {
		return nil
	}
	return os.RemoveAll(f.cachePath(env))
}

// cachePath keeps apart what a dry run fetches with no checksum: drift repair would put it in place.
func (f Found) cachePath(env *state.Env) string {
	name := fmt.Sprintf("%x", sha256.Sum256([]byte(f.URL)))
	if f.digest.algorithm == "" && env.DryRun && !env.Drift {
		name += ".preview"
	}
	return filepath.Join(env.DataDir, "downloads", name)
}

func openCached(name string) (host.Content, error) {
	info, err := os.Stat(name)
	if err != nil {
		return host.Content{}, err
	}
	return host.Content{Size: info.Size(), Open: func() (io.ReadCloser, error) { return os.Open(name) }}, nil
}

// download syncs its file, since nothing could show that one with no checksum was torn by a power cut.
func download(content host.Content, name string) error {
	if err := durable.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	if err := trimDownloads(filepath.Dir(name)); err != nil {
		return err
	}
	return durable.Write(name, 0o600, func(file io.Writer) error {
		_, err := content.WriteTo(file)
		return err
	})
}
