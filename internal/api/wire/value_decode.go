package wire

import (
	"errors"
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
)

// This file reads a Value from its bytes. A master does that with a node's grains for every target and every apply,
// and building the generated messages on the way would be a fifth of its work.

// The tags of the fields in value.proto.
const (
	tagBoolean     = 1<<3 | uint64(protowire.VarintType)
	tagInteger     = 2<<3 | uint64(protowire.VarintType)
	tagReal        = 3<<3 | uint64(protowire.Fixed64Type)
	tagText        = 4<<3 | uint64(protowire.BytesType)
	tagMarkup      = 5<<3 | uint64(protowire.BytesType)
	tagSecret      = 6<<3 | uint64(protowire.BytesType)
	tagList        = 7<<3 | uint64(protowire.BytesType)
	tagTuple       = 8<<3 | uint64(protowire.BytesType)
	tagDict        = 9<<3 | uint64(protowire.BytesType)
	tagOrderedDict = 10<<3 | uint64(protowire.BytesType)
	tagItem        = 1<<3 | uint64(protowire.BytesType)
)

// DecodeDict undoes EncodeValue for a value that must be a mapping.
func DecodeDict(encoded *pb.Value) (*value.Dict, error) {
	data, err := proto.Marshal(encoded)
	if err != nil {
		return nil, err
	}
	return readDict(data)
}

func decodeItems(encoded *pb.Items) ([]value.Value, error) {
	data, err := proto.Marshal(encoded)
	if err != nil {
		return nil, err
	}
	return readItems(data, 0)
}

func readDict(data []byte) (*value.Dict, error) {
	v, err := readValue(data, 0)
	if err != nil {
		return nil, err
	}
	dict, ok := v.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("expected a mapping, not %s", value.TypeName(v))
	}
	return dict, nil
}

func readValue(data []byte, depth int) (v value.Value, err error) {
	for len(data) > 0 && err == nil {
		var f field
		var items []value.Value
		if data, err = f.read(data); err != nil {
			break
		}
		switch f.tag {
		case tagBoolean:
			v = protowire.DecodeBool(f.number)
		case tagInteger:
			v = int(protowire.DecodeZigZag(f.number))
		case tagReal:
			v = math.Float64frombits(f.number)
		case tagText:
			v = string(f.bytes)
		case tagMarkup:
			v = value.Markup(f.bytes)
		case tagSecret:
			v = value.NewSecret(string(f.bytes))
		case tagList:
			items, err = readItems(f.bytes, depth)
			v = value.NewList(items...)
		case tagTuple:
			items, err = readItems(f.bytes, depth)
			v = value.Tuple(items)
		case tagDict, tagOrderedDict:
			v, err = readPairs(f.bytes, f.tag == tagOrderedDict, depth)
		}
	}
	return v, err
}

func readPairs(data []byte, ordered bool, depth int) (*value.Dict, error) {
	flat, err := readItems(data, depth)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(flat); i += 2 {
		if i+1 == len(flat) || !value.Hashable(flat[i]) {
			return nil, errors.New("a mapping has a key that is unhashable or has no value")
		}
	}
	dict := value.NewDict(flat...)
	dict.Ordered = ordered
	return dict, nil
}

func readItems(data []byte, depth int) (items []value.Value, err error) {
	if depth >= value.MaxDepth {
		return nil, errTooDeep
	}
	items = make([]value.Value, 0, countFields(data))
	for len(data) > 0 && err == nil {
		var f field
		if data, err = f.read(data); err == nil && f.tag == tagItem {
			var item value.Value
			item, err = readValue(f.bytes, depth+1)
			items = append(items, item)
		}
	}
	return items, err
}

// field is one field of an encoded message.
type field struct {
	tag, number uint64
	bytes       []byte
}

// read takes the first field of data, and returns the rest.
func (f *field) read(data []byte) ([]byte, error) {
	number, kind, size := protowire.ConsumeTag(data)
	if size < 0 {
		return nil, protowire.ParseError(size)
	}
	f.tag, data = protowire.EncodeTag(number, kind), data[size:]
	switch kind {
	case protowire.VarintType:
		f.number, size = protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		f.number, size = protowire.ConsumeFixed64(data)
	case protowire.BytesType:
		f.bytes, size = protowire.ConsumeBytes(data)
	default:
		size = protowire.ConsumeFieldValue(number, kind, data)
	}
	if size < 0 {
		return nil, protowire.ParseError(size)
	}
	return data[size:], nil
}
