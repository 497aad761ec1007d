package source

import (
	"bytes"
	"io"
	"unicode/utf8"

	"kmaster/minion/host"
)

// sniffLength is how much of a file tells whether it is text.
const sniffLength = 8 << 10

// isBinary reports whether content is not UTF-8, and is no template in another encoding either.
// Such a template is an error, since a copy of it would keep its tags.
func isBinary(content host.Content) (bool, error) {
	body, err := content.Open()
	if err != nil {
		return false, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, sniffLength))
	if err != nil {
		return false, err
	}
	isUTF16 := bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff})
	if !isUTF16 && bytes.IndexByte(data, 0) >= 0 && !startsAsUTF8(data) {
		return true, nil
	}
	if len(data) == sniffLength {
		rest, err := io.ReadAll(io.LimitReader(body, host.MaxText))
		data = append(data, rest...)
		if err != nil {
			return false, err
		}
	}
	if utf8.Valid(data) {
		return false, nil
	}
	if isUTF16 {
		data = bytes.ReplaceAll(data, []byte{0}, nil)
	} else if bytes.IndexByte(data, 0) >= 0 {
		return true, nil
	}
	for _, tag := range [][2]string{{"{{", "}}"}, {"{%", "%}"}, {"{#", "#}"}} {
		if _, after, opens := bytes.Cut(data, []byte(tag[0])); opens && bytes.Contains(after, []byte(tag[1])) {
			return false, nil
		}
	}
	return true, nil
}

// startsAsUTF8 allows for a last character that is cut short.
func startsAsUTF8(data []byte) bool {
	for cut := range min(utf8.UTFMax, len(data)) {
		if utf8.Valid(data[:len(data)-cut]) {
			return true
		}
	}
	return false
}
