package wire

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	pb "kmaster/proto/kmaster/v1"
)

const (
	// MaxDetail bounds one node's result, compressed.
	MaxDetail      = 8 << 20
	maxRawDetail   = 64 << 20
	maxDetailItems = 500_000 // states, problems and orphans
	detailVersion  = 1
	// A compressor takes a megabyte to set up, which is most of the cost of a short answer.
	maxUncompressed = 2 << 10
)

// EncodeResult packs a node's result. One that is too large loses its longest texts, and says so.
func EncodeResult(node report.Node) *pb.Result {
	changed, failed := node.Count()
	counts := &pb.StateCounts{Total: uint32(len(node.States)), Changed: uint32(changed), Failed: uint32(failed)}
	result := &pb.Result{Status: string(node.Status), Counts: counts, UnreadSetKeys: node.UnreadSetKeys}
	detail := &pb.Detail{Version: detailVersion, Errors: encodeProblems(node.Errors), Warnings: encodeProblems(node.Warnings)}
	detail.Calls, detail.MarksPrivate = []byte(node.Calls), true
	detail.ReturnValue, detail.PublicReturn = node.Return, node.PublicReturn
	for _, o := range node.Orphans {
		detail.Orphans = append(detail.Orphans, &pb.Orphan{
			Path: Text(o.Path), Type: o.Type, State: Text(o.State), Sls: Text(o.SLS), Pruned: o.Pruned, Kept: Text(o.Kept),
		})
	}
	var clock stateClock
	for _, state := range node.States {
		encoded := encodeState(state)
		clock.write(encoded, state.Started)
		detail.States = append(detail.States, encoded)
	}
	result.Detail = deflate(detail)
	if result.Detail != nil {
		return result
	}
	cut := &pb.Problem{Message: fmt.Sprintf("output was cut: the result is past the result limit of %d MiB compressed, %d MiB in all",
		MaxDetail>>20, maxRawDetail>>20)}
	detail.Warnings = append(detail.Warnings, cut)
	for limit := 256 << 10; limit >= 64 && result.Detail == nil; limit /= 8 {
		shorten(detail, limit)
		result.Detail = deflate(detail)
	}
	if result.Detail == nil {
		result.Detail = deflate(&pb.Detail{Version: detailVersion, Warnings: []*pb.Problem{cut}})
	}
	return result
}

// Failure is the result of a node that ran no state.
func Failure(status report.NodeStatus, err error) *pb.Result {
	return EncodeResult(report.Node{Status: status, Errors: diag.From(err)})
}

// Text makes text fit for a protobuf string, which must be UTF-8.
func Text(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func encodeState(state report.State) *pb.StateResult {
	encoded := &pb.StateResult{
		Id: Text(state.ID), Sls: Text(state.SLS), Function: Text(state.Function), Name: Text(state.Name),
		Status: string(state.Status), Comment: Text(state.Comment), Microseconds: int64(math.Round(state.DurationMS * 1000)),
		Irreversible: state.Irreversible, Fingerprint: state.Fingerprint, RanBy: state.RanBy,
		PrivateChanges: state.PrivateChanges, PrivateComment: state.PrivateComment,
	}
	if len(state.Changes) > 0 {
		var err error
		if encoded.Changes, err = json.Marshal(state.Changes); err != nil {
			encoded.Comment += Text(fmt.Sprintf(" (its changes cannot be reported: %v)", err))
		}
	}
	return encoded
}

// stateClock is when the last state ended, in Unix microseconds. The next start is sent as the pause since then,
// which takes a byte or two.
type stateClock int64

func (c *stateClock) write(state *pb.StateResult, started time.Time) {
	if !started.IsZero() {
		state.StartMicroseconds = new(started.UnixMicro() - int64(*c))
		*c = stateClock(started.UnixMicro() + state.Microseconds)
	}
}

func (c *stateClock) read(state *pb.StateResult) time.Time {
	if state.StartMicroseconds == nil {
		return time.Time{}
	}
	started := int64(*c) + *state.StartMicroseconds
	*c = stateClock(started + state.Microseconds)
	return time.UnixMicro(started).UTC()
}

func encodeProblems(problems diag.List) []*pb.Problem {
	encoded := make([]*pb.Problem, len(problems))
	for i, problem := range problems {
		encoded[i] = &pb.Problem{File: Text(problem.File), Line: int32(problem.Line), Message: Text(problem.Message), PrivateFrom: int32(problem.PrivateFrom)}
	}
	return encoded
}

func shorten(detail *pb.Detail, limit int) {
	cut := func(text *string) {
		if len(*text) > limit {
			*text = Text((*text)[:limit]) + " [cut]"
		}
	}
	for _, problem := range detail.Errors {
		cut(&problem.Message)
	}
	for _, state := range detail.States {
		cut(&state.Comment)
		cut(&state.Name)
		if len(state.Changes) > limit {
			state.Changes = []byte(`{"cut":true}`)
		}
	}
}

// deflate returns nil if the detail is past a limit.
func deflate(detail *pb.Detail) []byte {
	raw, err := proto.Marshal(detail)
	if err != nil || len(raw) > maxRawDetail || len(detail.States)+len(detail.Errors)+len(detail.Warnings)+len(detail.Orphans) >= maxDetailItems {
		return nil
	}
	if len(raw) <= maxUncompressed && len(detail.States) == 0 {
		return storedBlock(raw)
	}
	var packed bytes.Buffer
	writer, _ := flate.NewWriter(&packed, flate.BestSpeed) // fails only for an unknown level
	_, _ = writer.Write(raw)                               // a bytes.Buffer takes everything
	_ = writer.Close()
	if packed.Len() > MaxDetail {
		return nil
	}
	return packed.Bytes()
}

// storedBlock returns a DEFLATE stream of one final block with no compression: RFC 1951, section 3.2.4.
func storedBlock(raw []byte) []byte {
	block := binary.LittleEndian.AppendUint16([]byte{1}, uint16(len(raw)))
	return append(binary.LittleEndian.AppendUint16(block, ^uint16(len(raw))), raw...)
}

// inflate stops just past the limit. What storedBlock has written needs no decompressor.
func inflate(packed []byte) ([]byte, error) {
	const header = 5
	if size := len(packed) - header; size >= 0 && size <= maxUncompressed && bytes.Equal(packed, storedBlock(packed[header:])) {
		return packed[header:], nil
	}
	return io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(packed)), maxRawDetail+1))
}

// DecodeResult unpacks a result, which came from a node and is not trusted. If its detail is unreadable,
// the status stands and the errors say so.
func DecodeResult(result *pb.Result) report.Node {
	node := report.Node{Status: report.NodeStatus(result.GetStatus()), Errors: diag.List{}, Warnings: diag.List{}, States: []report.State{}}
	if len(result.GetDetail()) == 0 {
		return node
	}
	if err := decodeDetail(result.GetDetail(), &node); err != nil {
		node.Errors = append(node.Errors, diag.Problem{Message: "the detail of this result is unreadable: " + err.Error()})
	}
	return node
}

func decodeDetail(packed []byte, node *report.Node) error {
	raw, err := inflate(packed)
	if err != nil {
		return err
	}
	if len(raw) > maxRawDetail || countFields(raw) > maxDetailItems {
		return fmt.Errorf("it is past the result limit of %d MiB or %d items", maxRawDetail>>20, maxDetailItems)
	}
	var detail pb.Detail
	if err := proto.Unmarshal(raw, &detail); err != nil {
		return err
	}
	if detail.Version != detailVersion {
		return fmt.Errorf("it has version %d, and this program reads version %d: upgrade it", detail.Version, detailVersion)
	}
	node.Errors, node.Warnings = decodeProblems(detail.Errors), decodeProblems(detail.Warnings)
	node.Calls = string(detail.Calls)
	if len(detail.ReturnValue) > 0 && !json.Valid(detail.ReturnValue) {
		return errors.New("what the call has returned is not JSON")
	}
	node.Return, node.PublicReturn = detail.ReturnValue, detail.PublicReturn
	for _, o := range detail.Orphans {
		node.Orphans = append(node.Orphans, report.Orphan{Path: o.Path, Type: o.Type, State: o.State, SLS: o.Sls, Pruned: o.Pruned, Kept: o.Kept})
	}
	if !detail.MarksPrivate {
		defer markAll(node) // also the part that was read before a fault
	}
	var clock stateClock
	for _, state := range detail.States {
		changes := report.Changes{}
		if len(state.Changes) > 0 {
			if err := json.Unmarshal(state.Changes, &changes); err != nil {
				return err
			}
		}
		node.States = append(node.States, report.State{
			ID: state.Id, SLS: state.Sls, Function: state.Function, Name: state.Name, Status: report.StateStatus(state.Status),
			Comment: state.Comment, Changes: changes, DurationMS: float64(state.Microseconds) / 1000,
			Started: clock.read(state), Irreversible: state.Irreversible, Fingerprint: state.Fingerprint, RanBy: state.RanBy,
			PrivateChanges: state.PrivateChanges, PrivateComment: state.PrivateComment,
		})
	}
	return nil
}

// countFields counts a message's fields without building them: two bytes of input can cost 150 of memory.
func countFields(raw []byte) int {
	for count := 0; ; count++ {
		_, _, size := protowire.ConsumeField(raw)
		if size < 0 {
			return count
		}
		raw = raw[size:]
	}
}

func decodeProblems(encoded []*pb.Problem) diag.List {
	problems := make(diag.List, len(encoded))
	for i, problem := range encoded {
		problems[i] = diag.Problem{Pos: diag.Pos{File: problem.File, Line: int(problem.Line)}, Message: problem.Message, PrivateFrom: int(problem.PrivateFrom)}
	}
	return problems
}
