package render

import (
	"context"
	secure "crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/python/random"
	"kmaster/internal/salt/value"
)

// randomFunctions give Salt's answers wherever there is a seed.
func (r *Renderer) randomFunctions() map[string]function {
	return map[string]function{
		"random.seed":       r.randomSeed,
		"random.rand_int":   randomInt,
		"random.sample":     randomSample(true),
		"random.shuffle":    randomSample(false),
		"random.get_str":    randomText,
		"random.hash":       randomHash,
		"random.str_encode": ofText("value", encodeBase64),
	}
}

// drawing returns a function that draws a number below its argument: as Python does with a seed, and else at random.
func drawing(seed value.Value) (func(int) int, error) {
	if seed == nil {
		var key [32]byte
		secure.Read(key[:])
		return rand.New(rand.NewChaCha8(key)).IntN, nil
	}
	if text, ok := value.AsString(seed); ok {
		return random.FromText(text).IntN, nil
	}
	if number, ok := value.AsInt(seed); ok {
		return random.FromNumber(big.NewInt(int64(number))).IntN, nil
	}
	return nil, fmt.Errorf("a seed must be a string or an integer, not %s", value.TypeName(seed))
}

func between(first, last int, seed value.Value) (value.Value, error) {
	intN, err := drawing(seed)
	if err != nil {
		return nil, err
	}
	if last < first || last-first+1 <= 0 {
		return nil, errors.New("the range is empty, or too wide")
	}
	return first + intN(last-first+1), nil
}

func (r *Renderer) randomSeed(_ context.Context, args jinja.Args) (value.Value, error) {
	var seed value.Value
	limit := 10
	if err := args.Unpack("range?", &limit, "hash?", &seed); err != nil {
		return nil, err
	}
	if seed == nil {
		seed = r.node.ID()
	}
	return between(0, max(limit, 0)-1, seed)
}

func randomInt(_ context.Context, args jinja.Args) (value.Value, error) {
	var seed value.Value
	first, last := 1, 10
	if err := args.Unpack("start?", &first, "end?", &last, "seed?", &seed); err != nil {
		return nil, err
	}
	return between(first, last, seed)
}

func randomSample(sized bool) function {
	return func(ctx context.Context, args jinja.Args) (value.Value, error) {
		var items []value.Value
		var size int
		var seed value.Value
		parameters := []any{"value", &items}
		if sized {
			parameters = append(parameters, "size", &size)
		}
		if err := args.Unpack(append(parameters, "seed?", &seed)...); err != nil {
			return nil, err
		}
		if !sized {
			size = len(items)
		}
		if size < 0 || size > len(items) {
			return nil, fmt.Errorf("cannot take %d of %d items", size, len(items))
		}
		if seed != nil {
			text, ok := value.AsString(seed)
			if !ok {
				return nil, fmt.Errorf("the seed must be a string, not %s", value.TypeName(seed))
			}
			seed = fmt.Sprintf("%x", sha512.Sum512([]byte(text)))
		}
		intN, err := drawing(seed)
		if err != nil {
			return nil, err
		}
		const itemCost = 64
		budget.From(ctx).Spend(itemCost * len(items))
		picked := value.NewList()
		for _, at := range random.Sample(intN, len(items), size) {
			picked.Items = append(picked.Items, items[at])
		}
		return picked, nil
	}
}

func randomText(ctx context.Context, args jinja.Args) (value.Value, error) {
	var chars string
	length, lower, upper, digits, punctuation, spaces, printable := 20, true, true, true, true, false, false
	if err := args.Unpack("length?", &length, "chars?", &chars, "lowercase?", &lower, "uppercase?", &upper, "digits?", &digits,
		"punctuation?", &punctuation, "whitespace?", &spaces, "printable?", &printable); err != nil {
		return nil, err
	}
	if chars == "" || printable {
		const letters = "abcdefghijklmnopqrstuvwxyz"
		const blanks = " \t\n\r\v\f"
		chars = ""
		for class, wanted := range map[string]bool{
			letters: lower, strings.ToUpper(letters): upper, "0123456789": digits, "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~": punctuation, blanks: spaces,
		} {
			if wanted || printable {
				chars += class
			}
		}
	}
	if chars == "" {
		return nil, errors.New("there are no characters to choose from")
	}
	meter, alphabet := budget.From(ctx), []rune(chars)
	value.CheckText(length)
	meter.Spend(8 * max(length, 0))
	intN, err := drawing(nil)
	var text strings.Builder
	for range length {
		meter.Check()
		text.WriteRune(alphabet[intN(len(alphabet))])
	}
	return text.String(), err
}

func randomHash(ctx context.Context, args jinja.Args) (value.Value, error) {
	text, algorithm := "", "sha512"
	if err := args.Unpack("value", &text, "algorithm?", &algorithm); err != nil {
		return nil, err
	}
	switch algorithm {
	case "sha1":
		return fmt.Sprintf("%x", sha1.Sum([]byte(text))), nil
	case "sha224":
		return fmt.Sprintf("%x", sha256.Sum224([]byte(text))), nil
	case "sha384":
		return fmt.Sprintf("%x", sha512.Sum384([]byte(text))), nil
	}
	return digestFunction(algorithm)(ctx, jinja.Args{Positional: []value.Value{text}})
}
