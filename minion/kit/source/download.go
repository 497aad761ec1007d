package source

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// maxDownload is the limit on one file.
const maxDownload = 2 << 30

// WithoutCredentials returns a URL without the parts that may hold credentials.
func WithoutCredentials(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "the URL"
	}
	parsed.User, parsed.RawQuery, parsed.Fragment = nil, "", ""
	return parsed.String()
}

// Transfer says how a download is made. It has no arguments of its own, since few functions take them.
type Transfer struct {
	UseETag  bool // with no checksum, ask the server whether the cached copy is current
	Insecure bool // accept any certificate
	Forget   bool // keep no copy in the cache
}

// request is one download.
type request struct {
	Transfer
	address string
	client  *http.Client // nil offline
	want    digest
	folder  string // for temporary files
	etag    string // of the cached copy before a request, and of the response after it
	plain   bool   // some hop was not authenticated by TLS
}

var errNotModified = errors.New("not modified")

func (s Spec) remote(ctx context.Context, env *state.Env, address string, hasFallback bool) (Found, error) {
	if s.Hash == "" && !s.SkipVerify && !s.UseETag {
		return Found{}, arguments.Invalid("source", "the download %s needs source_hash, or skip_verify: True", WithoutCredentials(address))
	}
	r := &request{Transfer: s.Transfer, address: address, folder: cacheFolder(env)}
	r.plain = s.Insecure || !strings.HasPrefix(strings.ToLower(address), "https:")
	if env.DataDir != "" {
		r.client = trust{s.Insecure, pendingCAs(env.Host.View)}.client()
	}
	if hasFallback && r.client != nil {
		response, err := r.send(ctx)
		if err != nil {
			return Found{}, absentError{err}
		}
		response.Body.Close()
	}
	found := Found{URL: address, Mode: 0o644, request: r}
	hasSum, sumUnchecked := s.Hash != "" && !s.SkipVerify, false
	if hasSum {
		var err error
		if r.want, sumUnchecked, err = s.expectedDigest(ctx, env, address); err != nil {
			return Found{}, err
		}
	} else if s.Forget && env.Drift {
		r.want, hasSum = parseDigest(readNote(found.cachePath(env) + sumNote))
	}
	found.digest = r.want
	kept := found
	found.Content = host.Content{Size: -1, Open: verified(func() (io.ReadCloser, error) {
		if cached, _ := kept.IsCached(env); cached { // any other copy is fetched again
			return os.Open(kept.cachePath(env))
		}
		return r.open(ctx)
	}, address, r.want)}
	if r.want.algorithm == "sha256" {
		found.Content.Hash = r.want.hex
	}
	if hasSum {
		found.Unchecked = sumUnchecked && r.plain
		return found, nil
	}
	// With no checksum, only the bytes can tell whether the file differs.
	found, err := found.Fetched(env)
	found.Unchecked = r.plain
	return found, err
}

func (r *request) open(ctx context.Context) (io.ReadCloser, error) {
	if r.client == nil {
		return nil, offlineError{WithoutCredentials(r.address)}
	}
	response, err := r.send(ctx)
	if err != nil {
		return nil, err
	}
	if r.UseETag && r.want.algorithm == "" {
		r.etag = response.Header.Get("ETag")
	}
	body, err := r.decoded(response)
	if err != nil {
		return nil, fmt.Errorf("cannot download %s: %w", WithoutCredentials(r.address), err)
	}
	return body, nil
}

func (r *request) send(ctx context.Context) (*http.Response, error) {
	get, err := http.NewRequestWithContext(ctx, http.MethodGet, r.address, nil)
	var response *http.Response
	if err == nil {
		// Otherwise Go would unpack a .gz that a server labels with Content-Encoding.
		get.Header.Set("Accept-Encoding", "identity")
		if r.etag != "" {
			get.Header.Set("If-None-Match", r.etag)
		}
		response, err = r.client.Do(get)
	}
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot download %s: %w", WithoutCredentials(r.address), err)
	}
	for hop := response; hop != nil && !r.plain; hop = hop.Request.Response {
		r.plain = hop.Request.URL.Scheme != "https"
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	response.Body.Close()
	if response.StatusCode == http.StatusNotModified && r.etag != "" {
		return nil, errNotModified
	}
	return nil, fmt.Errorf("cannot download %s: %s", WithoutCredentials(r.address), response.Status)
}

// bounded ends a download that is past the limit.
type bounded struct {
	io.ReadCloser
	address string
	size    int64
}

func (b *bounded) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.size += int64(n)
	if b.size > maxDownload {
		return n, fmt.Errorf("%s is past the limit of 2 GiB for one file", WithoutCredentials(b.address))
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
