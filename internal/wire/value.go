package wire

import (
	"errors"
	"fmt"

	"kmaster/internal/value"
	pb "kmaster/proto/kmaster/v1"
)

var errTooDeep = fmt.Errorf("a value is past the nesting limit of %d", value.MaxDepth)

// EncodeValue converts v, keeping the order and types of keys, and which texts are secret.
func EncodeValue(v value.Value) (*pb.Value, error) { return encodeValue(v, 0) }

func encodeValue(v value.Value, depth int) (*pb.Value, error) {
	switch v := v.(type) {
	case nil:
		return &pb.Value{}, nil
	case bool:
		return &pb.Value{Kind: &pb.Value_Boolean{Boolean: v}}, nil
	case int:
		return &pb.Value{Kind: &pb.Value_Integer{Integer: int64(v)}}, nil
	case float64:
		return &pb.Value{Kind: &pb.Value_Real{Real: v}}, nil
	case string:
		return &pb.Value{Kind: &pb.Value_Text{Text: []byte(v)}}, nil
	case value.Markup:
		return &pb.Value{Kind: &pb.Value_Markup{Markup: []byte(v)}}, nil
	case value.Secret:
		return &pb.Value{Kind: &pb.Value_Secret{Secret: []byte(v.Reveal())}}, nil
	case *value.List:
		items, err := encodeItems(v.Items, depth)
		return &pb.Value{Kind: &pb.Value_List{List: items}}, err
	case value.Tuple:
		items, err := encodeItems(v, depth)
		return &pb.Value{Kind: &pb.Value_Tuple{Tuple: items}}, err
	case *value.Dict:
		flat := make([]value.Value, 0, 2*v.Len())
		for key, item := range v.All() {
			flat = append(flat, key, item)
		}
		items, err := encodeItems(flat, depth)
		if v != nil && v.Ordered {
			return &pb.Value{Kind: &pb.Value_OrderedDict{OrderedDict: items}}, err
		}
		return &pb.Value{Kind: &pb.Value_Dict{Dict: items}}, err
	}
	return nil, fmt.Errorf("a value of type %s cannot be sent", value.TypeName(v))
}

func encodeItems(items []value.Value, depth int) (*pb.Items, error) {
	if depth >= value.MaxDepth {
		return nil, errTooDeep
	}
	encoded := make([]*pb.Value, len(items))
	for i, item := range items {
		var err error
		if encoded[i], err = encodeValue(item, depth+1); err != nil {
			return nil, err
		}
	}
	return &pb.Items{Items: encoded}, nil
}

// DecodeDict undoes EncodeValue for a value that must be a mapping.
func DecodeDict(encoded *pb.Value) (*value.Dict, error) {
	v, err := decodeValue(encoded, 0)
	if err != nil {
		return nil, err
	}
	dict, ok := v.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("expected a mapping, not %s", value.TypeName(v))
	}
	return dict, nil
}

func decodeValue(encoded *pb.Value, depth int) (value.Value, error) {
	switch kind := encoded.GetKind().(type) {
	case *pb.Value_Boolean:
		return kind.Boolean, nil
	case *pb.Value_Integer:
		return int(kind.Integer), nil
	case *pb.Value_Real:
		return kind.Real, nil
	case *pb.Value_Text:
		return string(kind.Text), nil
	case *pb.Value_Markup:
		return value.Markup(kind.Markup), nil
	case *pb.Value_Secret:
		return value.NewSecret(string(kind.Secret)), nil
	case *pb.Value_List:
		items, err := decodeItems(kind.List, depth)
		return value.NewList(items...), err
	case *pb.Value_Tuple:
		items, err := decodeItems(kind.Tuple, depth)
		return value.Tuple(items), err
	case *pb.Value_Dict:
		return decodePairs(kind.Dict, false, depth)
	case *pb.Value_OrderedDict:
		return decodePairs(kind.OrderedDict, true, depth)
	}
	return nil, nil
}

func decodePairs(encoded *pb.Items, ordered bool, depth int) (*value.Dict, error) {
	flat, err := decodeItems(encoded, depth)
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

func decodeItems(encoded *pb.Items, depth int) ([]value.Value, error) {
	if depth >= value.MaxDepth {
		return nil, errTooDeep
	}
	items := make([]value.Value, len(encoded.GetItems()))
	for i, item := range encoded.GetItems() {
		var err error
		if items[i], err = decodeValue(item, depth+1); err != nil {
			return nil, err
		}
	}
	return items, nil
}
