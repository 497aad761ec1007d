package keyscan

import "io"

// shownLimit is the size of the largest file whose text a report has.
const shownLimit = 1 << 20

// Holds reports whether a file that a report could show has a secret. One of unknown size is a download, and stays unopened.
func Holds(size int64, open func() (io.ReadCloser, error)) bool {
	if size <= 0 || size > shownLimit {
		return false
	}
	content, err := open()
	if err != nil {
		return false
	}
	defer content.Close()
	data, _ := io.ReadAll(content) // what cannot be read cannot be shown either
	return Find("", data).What != ""
}
