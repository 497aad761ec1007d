package wire

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

const (
	// Protocol is the newest that this program speaks. It rises with each change that an older peer could misread,
	// and is also the newest cluster version that a master has.
	Protocol       = 2
	oldestProtocol = 1
	// ProtocolHeader carries the caller's protocols on every call: one, or a range such as 1-3.
	ProtocolHeader = "kmaster-protocol"
)

// protocols is a range, with both ends.
type protocols struct{ oldest, newest uint32 }

var spoken = protocols{oldestProtocol, Protocol}

func (p protocols) String() string {
	if p.oldest == p.newest {
		return fmt.Sprint(p.newest)
	}
	return fmt.Sprintf("%d-%d", p.oldest, p.newest)
}

func parseProtocols(text string) (p protocols, ok bool) {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	oldest, firstErr := strconv.ParseUint(first, 10, 32)
	newest, lastErr := strconv.ParseUint(last, 10, 32)
	return protocols{uint32(oldest), uint32(newest)}, firstErr == nil && lastErr == nil && oldest <= newest
}

// agree returns the newest protocol of both. Its error is worded for the caller, which is the one to show it.
func agree(master, caller protocols) (uint32, error) {
	var older string
	switch {
	case master.newest < caller.oldest:
		older = "the master"
	case caller.newest < master.oldest:
		older = "this program"
	default:
		return min(master.newest, caller.newest), nil
	}
	// Not FailedPrecondition, at which a node of protocol 1 would give up the result that it came to deliver.
	return 0, status.Errorf(codes.Unimplemented, "the master speaks protocol %s, and this program speaks %s: upgrade %s", master, caller, older)
}

// AgreeProtocol returns the protocol in which a master serves a call, or its refusal.
func AgreeProtocol(ctx context.Context) (uint32, error) {
	caller, ok := parseProtocols(strings.Join(metadata.ValueFromIncomingContext(ctx, ProtocolHeader), ","))
	if !ok {
		return 0, status.Errorf(codes.Unimplemented, "the master speaks protocol %s, and the call names none: send the header `%s: %d`",
			spoken, ProtocolHeader, Protocol)
	}
	return agree(spoken, caller)
}

// CheckProtocol refuses a protocol that a master has chosen and that this program does not speak.
func CheckProtocol(chosen uint32) error {
	_, err := agree(protocols{chosen, chosen}, spoken)
	return err
}

// FitMinion leaves out of a node's work what its minion may do without, and refuses work that needs a newer one.
func FitMinion(ctx context.Context, work proto.Message) error {
	protocol, err := AgreeProtocol(ctx)
	if err != nil || protocol == Protocol {
		return err
	}
	if lacking := Downgrade(work, protocol); lacking != nil {
		return fmt.Errorf("nothing was run, because this node's kminion speaks protocol %d, and %s needs %d: upgrade kminion, as by an apply of the whole top file",
			protocol, lacking.Feature, lacking.Version)
	}
	return nil
}

// neededKey holds the oldest protocol in which a call may be served.
type neededKey struct{}

// callAtNeededProtocol makes a call that only a master which knows its request will serve. An older one would drop what is new.
func callAtNeededProtocol(ctx context.Context, request any, call func(context.Context) error) error {
	message, _ := request.(proto.Message)
	needed := Needs(message)
	if needed == nil {
		return call(ctx)
	}
	err := call(context.WithValue(ctx, neededKey{}, needed.Version))
	if status.Code(err) == codes.Unimplemented {
		return status.Errorf(codes.Unimplemented, "%s needs protocol %d: %s", needed.Feature, needed.Version, status.Convert(err).Message())
	}
	return err
}

type protocolHeader struct{}

func (protocolHeader) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	needed, _ := ctx.Value(neededKey{}).(uint32)
	return map[string]string{ProtocolHeader: protocols{max(spoken.oldest, needed), spoken.newest}.String()}, nil
}

func (protocolHeader) RequireTransportSecurity() bool { return true }
