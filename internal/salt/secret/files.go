package secret

import (
	"bytes"
	"io"
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/tree"
)

// Stamped returns a pillar file whose text has been through Unarmor and Stamp.
func Stamped(file tree.File) tree.File {
	stamped := filtered(file, func(data []byte) ([]byte, error) { return []byte(Stamp(Unarmor(string(data)))), nil })
	stamped.Hash = "stamped " + file.Hash // caches must tell the two apart
	return stamped
}

// Guarded returns a file of the states that fails to open if it has a ciphertext, which nothing would decrypt.
func Guarded(file tree.File) tree.File {
	return filtered(file, func(data []byte) ([]byte, error) {
		if !bytes.Contains(data, []byte(family)) {
			return data, nil
		}
		found := Find(file.Origin, string(data))
		if at := slices.IndexFunc(found, func(s Occurrence) bool { return !s.IsMention() }); at >= 0 {
			return nil, diag.At(found[at].Pos, "an encrypted value is decrypted only in the pillar; move it there, and read it from `pillar`").Of(diag.BadSecret, "")
		}
		return data, nil
	})
}

// filtered leaves alone a file that is too large to be a template, and is only ever streamed.
func filtered(file tree.File, filter func([]byte) ([]byte, error)) tree.File {
	if file.Size > tree.MaxSourceSize {
		return file
	}
	result := file
	result.Open = func() (io.ReadCloser, error) {
		data, err := file.Read()
		if err == nil {
			data, err = filter(data)
		}
		if err != nil {
			return nil, err
		}
		return io.NopCloser(bytes.NewReader(data)), nil
	}
	return result
}
