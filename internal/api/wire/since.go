package wire

import (
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "kmaster/proto/kmaster/v1"
)

// Needs returns the newest feature that a message uses, or nil if a reader of any version may have the message.
func Needs(message proto.Message) (newest *pb.Since) {
	eachNewField(message, func(since *pb.Since, _ func()) {
		if since.Feature != "" && since.Version > newest.GetVersion() {
			newest = since
		}
	})
	return newest
}

// Downgrade clears the fields that a reader of a version can do without. It returns a feature that the reader lacks, or nil.
func Downgrade(message proto.Message, version uint32) (lacking *pb.Since) {
	eachNewField(message, func(since *pb.Since, drop func()) {
		switch {
		case since.Version <= version:
		case since.Feature == "":
			drop()
		case lacking == nil:
			lacking = since
		}
	})
	return lacking
}

// SinceOf returns a field's `since` option, or nil.
func SinceOf(field protoreflect.FieldDescriptor) *pb.Since {
	since, _ := proto.GetExtension(field.Options(), pb.E_Since).(*pb.Since)
	return since
}

func eachNewField(message proto.Message, visit func(since *pb.Since, drop func())) {
	if message != nil {
		walkNewFields(message.ProtoReflect(), visit)
	}
}

func walkNewFields(message protoreflect.Message, visit func(*pb.Since, func())) {
	for _, field := range newFieldsOf(message.Descriptor()) {
		if !message.Has(field) {
			continue
		}
		if since := SinceOf(field); since != nil {
			visit(since, func() { message.Clear(field) })
		}
		switch value := message.Get(field); {
		case contentOf(field) == nil || !message.Has(field):
		case field.IsMap():
			value.Map().Range(func(_ protoreflect.MapKey, item protoreflect.Value) bool {
				walkNewFields(item.Message(), visit)
				return true
			})
		case field.IsList():
			for i := range value.List().Len() {
				walkNewFields(value.List().Get(i).Message(), visit)
			}
		default:
			walkNewFields(value.Message(), visit)
		}
	}
}

// contentOf returns the type of the messages in a field, or nil.
func contentOf(field protoreflect.FieldDescriptor) protoreflect.MessageDescriptor {
	if field.IsMap() {
		return field.MapValue().Message()
	}
	return field.Message()
}

var newFieldsCache sync.Map // by a message's name

// newFieldsOf lists the fields that are new or can hold a new one, so that a walk passes over pillars and results.
func newFieldsOf(message protoreflect.MessageDescriptor) []protoreflect.FieldDescriptor {
	if known, ok := newFieldsCache.Load(message.FullName()); ok {
		return known.([]protoreflect.FieldDescriptor)
	}
	var found []protoreflect.FieldDescriptor
	for i := range message.Fields().Len() {
		if field := message.Fields().Get(i); canHoldNew(field, map[protoreflect.FullName]bool{}) {
			found = append(found, field)
		}
	}
	newFieldsCache.Store(message.FullName(), found)
	return found
}

func canHoldNew(field protoreflect.FieldDescriptor, seen map[protoreflect.FullName]bool) bool {
	if SinceOf(field) != nil {
		return true
	}
	content := contentOf(field)
	if content == nil || seen[content.FullName()] {
		return false
	}
	seen[content.FullName()] = true
	for i := range content.Fields().Len() {
		if canHoldNew(content.Fields().Get(i), seen) {
			return true
		}
	}
	return false
}
