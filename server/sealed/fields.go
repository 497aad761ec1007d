package sealed

import (
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// IsField reports whether a field holds sealed values. Its name says so, and a test accounts for all other stored bytes.
func IsField(field protoreflect.FieldDescriptor) bool {
	return itemOf(field).Kind() == protoreflect.BytesKind && (field.Name() == "sealed" || strings.HasPrefix(string(field.Name()), "sealed_"))
}

// Each visits the sealed values at any depth of a message, which it leaves as it is.
func Each(message proto.Message, visit func([]byte)) {
	Replace(message, func(value []byte) []byte {
		visit(value)
		return nil
	})
}

// Replace changes a message: each sealed value at any depth becomes what change returns, unless that is nil.
func Replace(message proto.Message, change func([]byte) []byte) {
	replace(message.ProtoReflect(), change)
}

func replace(message protoreflect.Message, change func([]byte) []byte) {
	item := func(held protoreflect.Value, set func(protoreflect.Value)) {
		if data, isBytes := held.Interface().([]byte); !isBytes {
			replace(held.Message(), change)
		} else if len(data) > 0 {
			if changed := change(data); changed != nil {
				set(protoreflect.ValueOfBytes(changed))
			}
		}
	}
	for _, field := range fieldsToSearch(message.Descriptor()) {
		if !message.Has(field) {
			continue
		}
		switch held := message.Get(field); {
		case field.IsList():
			for i := range held.List().Len() {
				item(held.List().Get(i), func(v protoreflect.Value) { held.List().Set(i, v) })
			}
		case field.IsMap():
			held.Map().Range(func(key protoreflect.MapKey, entry protoreflect.Value) bool {
				item(entry, func(v protoreflect.Value) { held.Map().Set(key, v) })
				return true
			})
		default:
			item(held, func(v protoreflect.Value) { message.Set(field, v) })
		}
	}
}

var searched sync.Map // what fieldsToSearch has returned, by the type of message

// fieldsToSearch lists the fields of a message that are sealed, or may have a sealed one within.
func fieldsToSearch(message protoreflect.MessageDescriptor) []protoreflect.FieldDescriptor {
	if known, ok := searched.Load(message); ok {
		return known.([]protoreflect.FieldDescriptor)
	}
	var fields []protoreflect.FieldDescriptor
	for i := range message.Fields().Len() {
		if field := message.Fields().Get(i); leadsToSealed(field, map[protoreflect.FullName]bool{}) {
			fields = append(fields, field)
		}
	}
	searched.Store(message, fields)
	return fields
}

func leadsToSealed(field protoreflect.FieldDescriptor, seen map[protoreflect.FullName]bool) bool {
	within := itemOf(field).Message()
	if within == nil || seen[within.FullName()] {
		return IsField(field)
	}
	seen[within.FullName()] = true
	for i := range within.Fields().Len() {
		if leadsToSealed(within.Fields().Get(i), seen) {
			return true
		}
	}
	return false
}

func itemOf(field protoreflect.FieldDescriptor) protoreflect.FieldDescriptor {
	if field.IsMap() {
		return field.MapValue()
	}
	return field
}
