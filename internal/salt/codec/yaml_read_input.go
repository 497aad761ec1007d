package codec

import (
	"bytes"
	"io"
	"slices"
	"unicode/utf8"

	"kmaster/internal/salt/budget"
)

const (
	// The bytes that the parser takes for each byte of the text, and for each node.
	byteCost, nodeCost = 4, 200
	// The meter is told once in this many bytes of the text.
	meteredBytes = 16 << 10
)

// input hands the text to the parser, and counts what the parser's tree takes meanwhile. That can be a hundred times
// the text, and the parser has no other way to be stopped.
type input struct {
	meter *budget.Meter
	data  []byte
	at    int

	counted, spent int // of the text, and on the meter
	most           int // what its marks could take
	first, last    int // what the process had allocated at those counts
	queue          int // the most that it allocated between two counts
}

func (in *input) Read(buffer []byte) (int, error) {
	if in.at == len(in.data) {
		return 0, io.EOF
	}
	if in.meter != nil && in.at-in.counted >= meteredBytes {
		in.count()
	}
	size := copy(buffer, in.data[in.at:])
	in.at += size
	return size, nil
}

// count takes the lower of two bounds. The marks overstate a long scalar, and the process also allocates for others.
func (in *input) count() {
	in.most += mostNodes(in.data[in.counted:in.at]) * nodeCost
	allocated := budget.Allocated()
	if in.counted == 0 {
		in.first, in.last = allocated-in.most, allocated
	}
	// The parser queues all tokens of a collection in brackets that stands where a key could, in one growing block.
	in.queue, in.last = max(in.queue, allocated-in.last), allocated
	size := min(in.most, allocated-in.first) + min(in.queue, in.most)
	in.meter.Spend(size - in.spent)
	in.counted, in.spent = in.at, size
}

// mostNodes counts the marks that may start a node or a comment.
func mostNodes(text []byte) (nodes int) {
	for i, c := range text {
		switch c {
		case ':', ',', '[', '{', '?':
			nodes += 2
		case '#':
			nodes++
		case '-':
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= utf8.RuneSelf {
				nodes++
			}
		}
	}
	return nodes
}

// offset returns how far the parser has come. A text that is too large even to start on is reported at its middle.
func (in *input) offset() int {
	if in.at == 0 {
		return len(in.data) / 2
	}
	return in.at - 1
}

// withStartMark puts --- on the line on which a long document in brackets starts, as one in JSON does. The parser then
// knows that it is no key, and does not queue it.
func withStartMark(data []byte) []byte {
	if len(data) < meteredBytes {
		return data
	}
	at := 0
	for line := range bytes.Lines(data) {
		switch text := bytes.TrimLeft(line, " \r\n"); {
		case len(text) == 0 || text[0] == '#':
			at += len(line)
		case text[0] == '{' || text[0] == '[':
			return slices.Concat(data[:at], []byte("--- "), data[at:])
		default:
			return data
		}
	}
	return data
}
