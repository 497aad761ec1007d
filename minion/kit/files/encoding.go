package files

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"kmaster/internal/salt/value"
)

// Encoding is a state's encoding argument. The zero value is UTF-8, and leaves all bytes as they are.
type Encoding struct {
	name  string
	codec encoding.Encoding
}

// pythonCodecs has the names that IANA lacks, or gives another byte order than Python writes.
var pythonCodecs = map[string]encoding.Encoding{
	"utf8": nil, "u8": nil, "utf8sig": unicode.UTF8BOM,
	"utf16":   unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"utf16le": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	"utf16be": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	"utf32":   utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
	"utf32le": utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM),
	"utf32be": utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
}

var (
	ianaNames = map[string]string{
		"ascii": "us-ascii", "latin9": "iso-8859-15", "shiftjis": "shift_jis", "sjis": "shift_jis", "eucjp": "euc-jp", "euckr": "euc-kr",
	}
	separators  = strings.NewReplacer("-", "", "_", "", " ", "")
	windowsPage = regexp.MustCompile(`^(?:cp|windows)(125\d|874)$`)
	isoPart     = regexp.MustCompile(`^iso8859(\d+)$`)
)

// UnmarshalValue takes the name of an encoding, as Python or IANA spells it.
func (e *Encoding) UnmarshalValue(v value.Value) error {
	*e = (Encoding{})
	if v == nil {
		return nil
	}
	e.name = strings.TrimSpace(value.Str(v))
	bare := separators.Replace(strings.ToLower(e.name))
	if codec, known := pythonCodecs[bare]; known {
		e.codec = codec
		return nil
	}
	spelt := isoPart.ReplaceAllString(windowsPage.ReplaceAllString(bare, "windows-$1"), "iso-8859-$1")
	for _, name := range []string{ianaNames[bare], spelt, strings.ReplaceAll(e.name, "_", "-")} {
		if codec, err := ianaindex.IANA.Encoding(name); err == nil && codec != nil {
			e.codec = codec
			return nil
		}
	}
	return fmt.Errorf("%q is not a known encoding; want one such as utf-8, latin-1, cp1252 or utf-16", e.name)
}

// IsUTF8 reports whether encoding and decoding leave all bytes as they are.
func (e Encoding) IsUTF8() bool { return e.codec == nil }

// EncodingErrors is a state's encoding_errors argument: what becomes of a character that the encoding lacks.
// The zero value is strict.
type EncodingErrors struct{ substitute func(rune) string }

// UnmarshalValue takes the name of one of Python's error handlers.
func (h *EncodingErrors) UnmarshalValue(v value.Value) error {
	h.substitute = nil
	switch v {
	case nil, "strict":
	case "ignore":
		h.substitute = func(rune) string { return "" }
	case "replace":
		h.substitute = func(rune) string { return "?" }
	case "xmlcharrefreplace":
		h.substitute = func(r rune) string { return fmt.Sprintf("&#%d;", r) }
	case "backslashreplace":
		h.substitute = backslashed
	default:
		return errors.New("want strict, ignore, replace, xmlcharrefreplace or backslashreplace")
	}
	return nil
}

func backslashed(r rune) string {
	switch {
	case r <= 0xff:
		return fmt.Sprintf(`\x%02x`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04x`, r)
	}
	return fmt.Sprintf(`\U%08x`, r)
}

// Encode returns the bytes of a text. Its errors do not quote the text, which may be secret.
func (e Encoding) Encode(text string, onError EncodingErrors) (string, error) {
	if e.IsUTF8() {
		return text, nil
	}
	if !utf8.ValidString(text) {
		return "", fmt.Errorf("the text is not UTF-8, so it cannot be converted to %s", e.name)
	}
	encoder := e.codec.NewEncoder()
	if data, err := encoder.String(text); err == nil {
		return data, nil
	}
	var fitting strings.Builder
	for at, r := range text {
		if _, err := encoder.String(string(r)); err == nil {
			fitting.WriteRune(r)
		} else if onError.substitute != nil {
			fitting.WriteString(onError.substitute(r))
		} else {
			return "", fmt.Errorf("line %d has a character that %s lacks", 1+strings.Count(text[:at], "\n"), e.name)
		}
	}
	return encoder.String(fitting.String())
}

// Decode returns the text of some bytes. It refuses those that encoding the text would not give back.
func (e Encoding) Decode(data string) (string, error) {
	if e.IsUTF8() || data == "" {
		return data, nil
	}
	text, err := e.codec.NewDecoder().String(data)
	if err == nil {
		if again, err := e.codec.NewEncoder().String(text); err == nil && again == data {
			return text, nil
		}
	}
	return "", fmt.Errorf("it is not written in %s; give its exact encoding, such as utf-16-be", e.name)
}
