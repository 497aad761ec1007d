package sealed_test

import (
	"bytes"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/sealed"
	"kmaster/test/must"
)

// unsealed are the stored bytes that have been seen to hold no sealed value, as MESSAGE.FIELD.
var unsealed = []string{
	"AuditRecord.node_set", "AuditRecord.request", "Authority.certificate", "Authority.former", "DetailRef.hash", "EventLog.events",
	"MineEntry.value",
	"Member.proof_hash", "NextAuthority.certificate", "Node.grains", "Node.key_hash", "NodeSet.hash", "NodeSet.nodes", "SealKeyState.id",
	"SealedKey.public", "Token.secret_hash", "User.key_hash", "Value.markup", "Value.secret", "Value.text", "Workflow.user_key",
}

func eachField(message protoreflect.MessageDescriptor, seen map[protoreflect.FullName]bool, visit func(protoreflect.FieldDescriptor)) {
	if seen[message.FullName()] {
		return
	}
	seen[message.FullName()] = true
	for i := range message.Fields().Len() {
		if field := message.Fields().Get(i); field.Message() != nil {
			eachField(field.Message(), seen, visit)
		} else {
			visit(field)
		}
	}
}

// A sealed value that a rotation of seal.key does not find is lost with the old key.
func TestAllStoredBytesAreKnownToBeSealedOrNot(t *testing.T) {
	seen := map[protoreflect.FullName]bool{}
	for _, stored := range []proto.Message{&storepb.Record{}, &storepb.Membership{}} {
		eachField(stored.ProtoReflect().Descriptor(), seen, func(field protoreflect.FieldDescriptor) {
			name := string(field.Parent().Name() + "." + field.Name())
			if field.Kind() == protoreflect.BytesKind && sealed.IsField(field) == slices.Contains(unsealed, name) {
				t.Errorf("%s: if it holds what SealKey.Seal returns, name it sealed_*; if not, list it in unsealed", name)
			}
		})
	}
}

func TestWhatTheStateKeepsPackedHasNothingSealed(t *testing.T) {
	for _, packed := range []proto.Message{&storepb.StoredEvent{}, &storepb.AuditRecord{}} {
		eachField(packed.ProtoReflect().Descriptor(), map[protoreflect.FullName]bool{}, func(field protoreflect.FieldDescriptor) {
			if sealed.IsField(field) {
				t.Errorf("a rotation of seal.key does not look inside a %T, and would miss %s", packed, field.FullName())
			}
		})
	}
}

func TestValuesAreFoundAtAnyDepth(t *testing.T) {
	record := &storepb.Record{Item: &storepb.Record_Node{Node: &storepb.Node{
		Grains:   []byte("g"),
		Desired:  &storepb.Desired{SealedSet: []byte("a")},
		Begun:    &storepb.Desired{},
		Undoable: &storepb.Undoable{Hotfixes: []*storepb.Hotfix{{}, {Desired: &storepb.Desired{SealedSet: []byte("b")}}}},
	}}}
	list := &storepb.Reseal{Sealed: [][]byte{[]byte("c"), []byte("d")}}
	var found []byte
	for _, message := range []proto.Message{record, list} {
		sealed.Replace(message, bytes.ToUpper)
		sealed.Each(message, func(value []byte) { found = append(found, value...) })
	}
	must.Equal(t, "the values", string(found)+string(record.GetNode().Grains), "ABCDg")
}

func TestAValueThatIsCutAnywhereIsNotMisread(t *testing.T) {
	whole := sealed.Value{Key: []byte("12345678"), Purpose: "CA key", Nonce: []byte("123456789012"), Ciphertext: []byte("c")}.Bytes()
	for end := range len(whole) + 1 {
		value, ok := sealed.Parse(whole[:end])
		must.Equal(t, "it parses", ok && bytes.Equal(value.Bytes(), whole), end == len(whole))
	}
}
