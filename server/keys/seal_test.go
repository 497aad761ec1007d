package keys

import (
	"bytes"
	"errors"
	"path/filepath"
	"testing"
)

func TestSealedDataOpensOnlyWithItsKeyAndPurpose(t *testing.T) {
	path := filepath.Join(t.TempDir(), "seal.key")
	key, createErr := CreateSealKey(path)
	loaded, loadErr := LoadSealKey(path)
	other, otherErr := CreateSealKey(path + "2")
	if err := errors.Join(createErr, loadErr, otherErr); err != nil {
		t.Fatal(err)
	}
	sealed := key.Seal("CA key", []byte("marker"))
	if opened, err := loaded.Open("CA key", sealed); err != nil || string(opened) != "marker" || bytes.Contains(sealed, opened) {
		t.Errorf("%q opened as %q, %v", sealed, opened, err)
	}
	if _, err := other.Open("CA key", sealed); err == nil {
		t.Error("another key opened it")
	}
	if _, err := key.Open("pillar", sealed); err == nil {
		t.Error("it opened for another purpose")
	}
}
