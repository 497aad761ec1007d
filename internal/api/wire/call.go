package wire

import (
	"errors"
	"regexp"

	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
)

var functionName = regexp.MustCompile(`^\w{1,64}\.\w{1,64}$`)

// NewCall returns a call that any function can have: it may change the node, and sees the pillar. Keywords may be nil.
func NewCall(function string, args []value.Value, keywords *value.Dict) (*pb.Call, error) {
	call := &pb.Call{Function: function}
	return call, SetCallArguments(call, args, keywords)
}

// SetCallArguments replaces a call's arguments.
func SetCallArguments(call *pb.Call, args []value.Value, keywords *value.Dict) (err error) {
	call.Args, call.Keywords = nil, nil
	if len(args) > 0 {
		call.Args, err = encodeItems(args, 0)
	}
	if err == nil && keywords.Len() > 0 {
		call.Keywords, err = EncodeValue(keywords)
	}
	return err
}

// CallArguments returns a call's arguments. The keywords are never nil.
func CallArguments(call *pb.Call) (args []value.Value, keywords *value.Dict, err error) {
	keywords = value.NewDict()
	if call.GetArgs() != nil {
		args, err = decodeItems(call.Args)
	}
	if err == nil && call.GetKeywords() != nil {
		keywords, err = DecodeDict(call.Keywords)
	}
	return args, keywords, err
}

// CheckCall refuses a call that is malformed. Whether there is such a function is for nodes to say.
func CheckCall(call *pb.Call) error {
	if !functionName.MatchString(call.GetFunction()) {
		return errors.New("a call needs the name of a function, such as pkg.version")
	}
	_, _, err := CallArguments(call)
	return err
}
