package wire

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "kmaster/proto/kmaster/v1"
)

func TestACodeSurvivesWrappingAndACall(t *testing.T) {
	made := fmt.Errorf("showing: %w", WithCode(NoJob, fs.ErrNotExist))
	if !errors.Is(made, fs.ErrNotExist) {
		t.Error("the code hides the cause")
	}
	sent := status.ErrorProto(status.Convert(Status(codes.FailedPrecondition, made)).Proto())
	if answer := status.Convert(sent); answer.Code() != codes.FailedPrecondition || answer.Message() != made.Error() {
		t.Errorf("the status is %v", sent)
	}
	for _, err := range []error{made, sent, fmt.Errorf("asking: %w", sent), Plain(sent)} {
		if CodeOf(err) != NoJob {
			t.Errorf("%v has the code %v", err, CodeOf(err))
		}
	}
	if Plain(sent).Error() != made.Error() {
		t.Errorf("the caller sees %q", Plain(sent))
	}
}

func TestWordsAloneHaveNoCode(t *testing.T) {
	words := errors.New("there is no job")
	for _, err := range []error{nil, Plain(nil), WithCode(NoJob, nil), words, Status(codes.FailedPrecondition, words), NoQuorum(words)} {
		if CodeOf(err) != pb.ErrorCode_ERROR_CODE_UNSPECIFIED {
			t.Errorf("%v has the code %v", err, CodeOf(err))
		}
	}
}
