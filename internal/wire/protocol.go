package wire

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const (
	// Protocol is the newest that this program speaks. It rises with each change that an older peer could misread.
	Protocol       = 1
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
	// Not FailedPrecondition, at which a node would give up the result that it came to deliver.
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

type protocolHeader struct{}

func (protocolHeader) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{ProtocolHeader: spoken.String()}, nil
}

func (protocolHeader) RequireTransportSecurity() bool { return true }
