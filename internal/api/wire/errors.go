package wire

import (
	"errors"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "kmaster/proto/kmaster/v1"
)

// The codes by which a program tells errors apart; error.proto says what each means.
const (
	NoJob          = pb.ErrorCode_ERROR_CODE_NO_JOB
	ResultUnwanted = pb.ErrorCode_ERROR_CODE_RESULT_UNWANTED
	MasterRemoved  = pb.ErrorCode_ERROR_CODE_MASTER_REMOVED
	EventsPruned   = pb.ErrorCode_ERROR_CODE_EVENTS_PRUNED
	SealKeyChanged = pb.ErrorCode_ERROR_CODE_SEAL_KEY_CHANGED
)

type codedError struct {
	error
	code pb.ErrorCode
}

func (e *codedError) Unwrap() error { return e.error }

// WithCode gives an error a code, and leaves its text as it is. The code survives wrapping, Status and Plain.
func WithCode(code pb.ErrorCode, err error) error {
	if err == nil || code == pb.ErrorCode_ERROR_CODE_UNSPECIFIED {
		return err
	}
	return &codedError{err, code}
}

// CodeOf returns the code of an error, whether it was made here or came as a call's status. Most errors have none.
func CodeOf(err error) pb.ErrorCode {
	if coded, ok := errors.AsType[*codedError](err); ok {
		return coded.code
	}
	for _, detail := range status.Convert(err).Details() {
		if detail, ok := detail.(*pb.ErrorDetail); ok {
			return detail.Code
		}
	}
	return pb.ErrorCode_ERROR_CODE_UNSPECIFIED
}

// Status makes an error the answer to a call, with its code if it has one.
func Status(kind codes.Code, err error) error {
	answer := status.New(kind, Text(err.Error()))
	if code := CodeOf(err); code != pb.ErrorCode_ERROR_CODE_UNSPECIFIED {
		answer, _ = answer.WithDetails(&pb.ErrorDetail{Code: code}) // a lone enum always encodes
	}
	return answer.Err()
}

// Plain is the reverse of Status: an error with the master's words and code, and without gRPC's prefix.
func Plain(err error) error {
	if answer, ok := status.FromError(err); ok && err != nil {
		return WithCode(CodeOf(err), errors.New(answer.Message()))
	}
	return err
}

// NoQuorum is the status of a call that certainly had no effect, because the master is cut off from a quorum.
// It has a detail of its own, which protocol 1 knows too.
func NoQuorum(err error) error {
	marked, _ := status.New(codes.Unavailable, err.Error()).WithDetails(&pb.NoQuorumDetail{}) // an empty message always encodes
	return marked.Err()
}

// IsNoQuorum reports whether a call failed with NoQuorum.
func IsNoQuorum(err error) bool {
	return slices.ContainsFunc(status.Convert(err).Details(), func(detail any) bool {
		_, is := detail.(*pb.NoQuorumDetail)
		return is
	})
}
