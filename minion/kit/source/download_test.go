package source

import (
	"io"
	"strings"
	"testing"
)

type zeros struct{}

func (zeros) Read(buffer []byte) (int, error) { return len(buffer), nil }

func TestOnlyADownloadIsBounded(t *testing.T) {
	large := func() (io.ReadCloser, error) { return io.NopCloser(io.LimitReader(zeros{}, maxDownload+1)), nil }
	local, _ := verified(large, "/image", digest{"sha256", "00"})()
	if size, err := io.Copy(io.Discard, local); size != maxDownload+1 || err == nil || !strings.Contains(err.Error(), "has the checksum") {
		t.Errorf("a local source ended after %d bytes with %v", size, err)
	}
	body, _ := large()
	if _, err := io.Copy(io.Discard, &bounded{ReadCloser: body}); err == nil || !strings.Contains(err.Error(), "past the limit") {
		t.Errorf("a download ended with %v", err)
	}
}
