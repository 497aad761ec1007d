package wire

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/salt/value"
)

const maxGrains = 256 << 10

// EncodeGrains encodes what a node reports of itself. It refuses what DecodeGrains would.
func EncodeGrains(grains *value.Dict) ([]byte, error) {
	encoded, err := EncodeValue(grains)
	if err != nil {
		return nil, fmt.Errorf("grains: %w", err)
	}
	data, err := proto.Marshal(encoded)
	if err != nil {
		return nil, err
	}
	_, err = DecodeGrains(data)
	return data, err
}

// DecodeGrains reads and checks what a node reported. No data means no grains.
func DecodeGrains(data []byte) (*value.Dict, error) {
	if len(data) == 0 {
		return value.NewDict(), nil
	}
	if len(data) > maxGrains {
		return nil, fmt.Errorf("the grains are past the grains limit of %d KiB", maxGrains>>10)
	}
	grains, err := readDict(data)
	if err != nil {
		return nil, fmt.Errorf("grains: %w", err)
	}
	for key, v := range grains.All() {
		if breaksLine(key) || breaksLine(v) {
			return nil, fmt.Errorf("the grain %.80q holds a line break, which grains may not", value.Str(key))
		}
	}
	return grains, nil
}

func breaksLine(v value.Value) bool {
	if text, ok := value.AsString(v); ok {
		return strings.ContainsFunc(text, isLineBreak)
	}
	dict, _ := v.(*value.Dict)
	for key, item := range dict.All() {
		if breaksLine(key) || breaksLine(item) {
			return true
		}
	}
	items, _ := value.AsSequence(v)
	return slices.ContainsFunc(items, breaksLine)
}

// isLineBreak is true of everything at which YAML or Python's splitlines starts a new line.
func isLineBreak(r rune) bool {
	switch r {
	case '\n', '\r', '\v', '\f', '\x1c', '\x1d', '\x1e', '\u0085', '\u2028', '\u2029':
		return true
	}
	return false
}
