package saltyaml

import (
	"bytes"
	"io"
	"unicode/utf8"

	"kmaster/internal/budget"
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

	counted, allocated int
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
	size, allocated := mostNodes(in.data[in.counted:in.at])*nodeCost, budget.Allocated()
	if in.counted > 0 {
		size = min(size, allocated-in.allocated)
	}
	in.counted, in.allocated = in.at, allocated
	in.meter.Spend(size)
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

// line returns the one that the parser has reached.
func (in *input) line() int { return 1 + bytes.Count(in.data[:max(0, in.at-1)], []byte("\n")) }
