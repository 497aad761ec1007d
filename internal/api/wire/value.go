package wire

import (
	"fmt"

	"kmaster/internal/salt/value"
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
