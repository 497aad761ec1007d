package wire

import (
	"cmp"

	pb "kmaster/proto/kmaster/v1"
)

// DictLen counts the keys of an encoded mapping without decoding it. Anything else has none.
func DictLen(encoded *pb.Value) int {
	return len(cmp.Or(encoded.GetDict(), encoded.GetOrderedDict()).GetItems()) / 2
}
