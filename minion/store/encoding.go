package store

import (
	"bytes"
	"encoding/json"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// encoding is how a record and its version are written. The value is a pointer.
type encoding interface {
	encode(version int, value any) ([]byte, error)
	// decode returns the version, if that much can be read, even with an error: a later format need not fit the value.
	decode(data []byte, value any) (version int, err error)
}

// jsonEncoding is an object whose first key is "version".
type jsonEncoding struct{ indent bool }

func (e jsonEncoding) encode(version int, value any) ([]byte, error) {
	object, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	data := fmt.Appendf(nil, `{"version":%d`, version)
	if len(object) > len("{}") {
		data = append(data, ',')
	}
	data = append(data, object[len("{"):]...)
	if !e.indent {
		return data, nil
	}
	var indented bytes.Buffer
	err = json.Indent(&indented, data, "", "  ")
	return append(indented.Bytes(), '\n'), err
}

func (jsonEncoding) decode(data []byte, value any) (int, error) {
	return jsonVersion(data), json.Unmarshal(data, value)
}

// jsonVersion returns the version in an object, or 0.
func jsonVersion(object []byte) int {
	var header struct{ Version int }
	_ = json.Unmarshal(object, &header) // a file with no version is damaged
	return header.Version
}

// protoEncoding is a message with a uint32 field named version.
type protoEncoding struct{}

func (protoEncoding) encode(version int, value any) ([]byte, error) {
	message := value.(proto.Message).ProtoReflect()
	message.Set(versionField(message), protoreflect.ValueOfUint32(uint32(version)))
	return proto.Marshal(message.Interface())
}

func (protoEncoding) decode(data []byte, value any) (int, error) {
	message := value.(proto.Message).ProtoReflect()
	if err := proto.Unmarshal(data, message.Interface()); err != nil {
		return 0, err // the first bytes of a damaged message may pass for any version
	}
	return int(message.Get(versionField(message)).Uint()), nil
}

func versionField(message protoreflect.Message) protoreflect.FieldDescriptor {
	return message.Descriptor().Fields().ByName("version")
}

// textEncoding is a header with %d for the version. A string follows it.
type textEncoding string

func (e textEncoding) encode(version int, value any) ([]byte, error) {
	return append(fmt.Appendf(nil, string(e), version), *value.(*string)...), nil
}

func (e textEncoding) decode(data []byte, value any) (version int, err error) {
	if _, err := fmt.Sscanf(string(data), string(e), &version); err != nil {
		return version, err
	}
	text, found := bytes.CutPrefix(data, fmt.Appendf(nil, string(e), version))
	if !found {
		return version, ErrNoVersion
	}
	*value.(*string) = string(text)
	return version, nil
}
