package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/value"
)

// The bytes that parsing takes for each byte of the text, and for each value.
const jsonByteCost, valueCost = 6, 96

// ParseJSON reads one JSON value, keeping the order of keys. Its error is a diag.Problem in origin.
func ParseJSON(origin string, data []byte) (value.Value, error) {
	return ParseJSONWithin(nil, origin, data)
}

// ParseExactJSON is ParseJSON for data that is only written again: it keeps numbers past 64 bits.
func ParseExactJSON(origin string, data []byte) (value.Value, error) {
	return parseJSON(jsonReader{exact: true}, origin, data)
}

// ParseJSONWithin is ParseJSON within the budget of an evaluation.
func ParseJSONWithin(meter *budget.Meter, origin string, data []byte) (value.Value, error) {
	mark := meter.Mark()
	meter.Spend(len(data) * jsonByteCost)
	v, err := parseJSON(jsonReader{meter: meter}, origin, data)
	meter.Rewind(mark)
	meter.Value(v, value.MaxDepth)
	return v, err
}

type jsonReader struct {
	meter *budget.Meter
	exact bool
}

func parseJSON(r jsonReader, origin string, data []byte) (value.Value, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	problem := func(offset int64, err error) error {
		line := 1 + bytes.Count(data[:max(0, offset-1)], []byte("\n"))
		return diag.At(diag.Pos{File: origin, Line: line}, "invalid JSON: %w", err).Of(diag.Unparsable, err.Error())
	}
	// Only a check of the whole text gives offsets from its start.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return nil, problem(syntax.Offset, syntax)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	v, err := r.decode(decoder, 0)
	if err != nil {
		return nil, problem(decoder.InputOffset(), err)
	}
	return v, nil
}

func (r jsonReader) decode(decoder *json.Decoder, depth int) (value.Value, error) {
	r.meter.Spend(valueCost)
	token, err := decoder.Token()
	switch token := token.(type) {
	case json.Number:
		number, err := decodeNumber(token.String())
		if err != nil && r.exact {
			return literal(token), nil
		}
		return number, err
	case json.Delim:
		items, err := r.decodeItems(decoder, depth+1)
		if token == '{' {
			return value.NewDict(items...), err
		}
		return value.NewList(items...), err
	}
	return token, err
}

func (r jsonReader) decodeItems(decoder *json.Decoder, depth int) ([]value.Value, error) {
	if depth > value.MaxDepth {
		return nil, diag.Errorf(diag.PastLimit, "", "past the nesting limit of %d", value.MaxDepth)
	}
	var items []value.Value
	for decoder.More() {
		item, err := r.decode(decoder, depth)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := decoder.Token()
	return items, err
}

func decodeNumber(text string) (number value.Value, err error) {
	if strings.ContainsAny(text, ".eE") {
		number, err = strconv.ParseFloat(text, 64)
	} else {
		number, err = strconv.Atoi(text)
	}
	if err != nil {
		return nil, diag.Errorf(diag.PastLimit, "", "a number is past the limit of 64 bits")
	}
	return number, nil
}
