package report

import (
	"bytes"
	"encoding/json"
)

// JSON returns a part of a report that is written piece by piece. Each line but the first starts with indent.
func JSON(v any, indent string) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(indent, "  ")
	err := encoder.Encode(v)
	return bytes.TrimSuffix(data.Bytes(), []byte("\n")), err
}
