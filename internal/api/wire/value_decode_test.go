package wire

import (
	"math/rand/v2"
	"testing"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
)

// A kind that is added to value.proto alone would arrive as None.
func TestEveryKindOfValueIsRead(t *testing.T) {
	fields := (&pb.Value{}).ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		field, encoded := fields.Get(i), &pb.Value{}
		encoded.ProtoReflect().Set(field, encoded.ProtoReflect().NewField(field))
		data, err := proto.Marshal(encoded)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := readValue(data, 0); got == nil || err != nil {
			t.Errorf("%s is read as %v, %v", field.Name(), got, err)
		}
	}
}

func TestDamagedValuesAreRefusedAsProtobufRefusesThem(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	refused := 0
	for range 20000 {
		encoded, err := EncodeValue(value.NewDict("v", randomValue(r, 3)))
		if err != nil {
			t.Fatal(err)
		}
		data, err := proto.Marshal(encoded)
		if err != nil {
			t.Fatal(err)
		}
		data[r.IntN(len(data))] = byte(r.Uint32())
		if _, err := readDict(data); err != nil {
			refused++
		} else if err := proto.Unmarshal(data, &pb.Value{}); err != nil {
			t.Fatalf("%x was read, though protobuf says: %v", data, err)
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}
