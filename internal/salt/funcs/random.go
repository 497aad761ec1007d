package funcs

import (
	"cmp"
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

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/python/random"
	"kmaster/internal/salt/value"
)

// randomFunctions give Salt's answers wherever there is a seed.
func randomFunctions() []Definition {
	definitions := []Definition{
		{Name: "random.seed", Summary: "Returns a number below a limit that is fixed by a seed, by default the node's ID.", Effect: Pure,
			New: Defaults(randomSeed{Limit: 10}), DependsOn: onSeed},
		{Name: "random.rand_int", Summary: "Returns a random number in a range.", Effect: Pure, New: Defaults(randomInt{First: 1, Last: 10})},
		{Name: "random.sample", Summary: "Returns some items of a list, at random.", Effect: Pure, New: Defaults(randomSample{})},
		{Name: "random.shuffle", Summary: "Returns the items of a list in a random order.", Effect: Pure, New: Defaults(randomShuffle{})},
		{Name: "random.get_str", Summary: "Returns a random text.", Effect: Pure,
			New: Defaults(randomText{Length: 20, Lower: true, Upper: true, Digits: true, Punctuation: true})},
		{Name: "random.hash", Summary: "Returns a hash of a text.", Effect: Pure, New: Defaults(randomHash{Algorithm: "sha512"})},
		{Name: "random.str_encode", Summary: "Encodes a text in Base64.", Effect: Pure, New: Defaults(randomEncode{}), Unsupported: []string{"encoder=base64"}},
	}
	for i := range definitions {
		definitions[i].Transforms = true
	}
	return definitions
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

type randomSeed struct {
	Limit int         `arg:"range"`
	Seed  value.Value `arg:"hash"`
}

func (r *randomSeed) Evaluate(_ context.Context, env *Env) (value.Value, error) {
	seed := r.Seed
	if seed == nil {
		seed = env.ID()
	}
	return between(0, max(r.Limit, 0)-1, seed)
}

func onSeed(p Partial, given arguments.Given) string {
	if input := p.grain("id"); input != "" && given.Get("hash", nil) == nil {
		return input
	}
	return p.inArguments(given)
}

type randomInt struct {
	First int         `arg:"start"`
	Last  int         `arg:"end"`
	Seed  value.Value `arg:"seed"`
}

func (r *randomInt) Evaluate(context.Context, *Env) (value.Value, error) {
	return between(r.First, r.Last, r.Seed)
}

type randomSample struct {
	Items []value.Value `arg:"value,required"`
	Size  int           `arg:"size,required"`
	Seed  value.Value   `arg:"seed"`
}

func (r *randomSample) Evaluate(ctx context.Context, _ *Env) (value.Value, error) {
	if r.Size < 0 || r.Size > len(r.Items) {
		return nil, fmt.Errorf("cannot take %d of %d items", r.Size, len(r.Items))
	}
	seed := r.Seed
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
	budget.From(ctx).Spend(itemCost * len(r.Items))
	picked := value.NewList()
	for _, at := range random.Sample(intN, len(r.Items), r.Size) {
		picked.Items = append(picked.Items, r.Items[at])
	}
	return picked, nil
}

type randomShuffle struct {
	Items []value.Value `arg:"value,required"`
	Seed  value.Value   `arg:"seed"`
}

func (r *randomShuffle) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	return (&randomSample{Items: r.Items, Size: len(r.Items), Seed: r.Seed}).Evaluate(ctx, env)
}

type randomText struct {
	Length      int    `arg:"length"`
	Chars       string `arg:"chars"`
	Lower       bool   `arg:"lowercase"`
	Upper       bool   `arg:"uppercase"`
	Digits      bool   `arg:"digits"`
	Punctuation bool   `arg:"punctuation"`
	Spaces      bool   `arg:"whitespace"`
	Printable   bool   `arg:"printable"`
}

func (r *randomText) alphabet() []rune {
	if r.Chars != "" && !r.Printable {
		return []rune(r.Chars)
	}
	const letters = "abcdefghijklmnopqrstuvwxyz"
	const blanks = " \t\n\r\v\f"
	var alphabet []rune
	for class, wanted := range map[string]bool{
		letters: r.Lower, strings.ToUpper(letters): r.Upper, "0123456789": r.Digits, "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~": r.Punctuation, blanks: r.Spaces,
	} {
		if wanted || r.Printable {
			alphabet = append(alphabet, []rune(class)...)
		}
	}
	return alphabet
}

func (r *randomText) Evaluate(ctx context.Context, _ *Env) (value.Value, error) {
	meter, alphabet := budget.From(ctx), r.alphabet()
	if len(alphabet) == 0 {
		return nil, errors.New("there are no characters to choose from")
	}
	value.CheckText(r.Length)
	meter.Spend(8 * max(r.Length, 0))
	intN, err := drawing(nil)
	var text strings.Builder
	for range r.Length {
		meter.Check()
		text.WriteRune(alphabet[intN(len(alphabet))])
	}
	return text.String(), err
}

type randomHash struct {
	Text      string `arg:"value,required"`
	Algorithm string `arg:"algorithm"`
}

func (r *randomHash) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	switch r.Algorithm {
	case "sha1":
		return fmt.Sprintf("%x", sha1.Sum([]byte(r.Text))), nil
	case "sha224":
		return fmt.Sprintf("%x", sha256.Sum224([]byte(r.Text))), nil
	case "sha384":
		return fmt.Sprintf("%x", sha512.Sum384([]byte(r.Text))), nil
	}
	return (&digest{Text: r.Text, Checksum: cmp.Or(r.Algorithm, "md5")}).Evaluate(ctx, env)
}

type randomEncode struct {
	Text string `arg:"value,required"`
}

func (r *randomEncode) Evaluate(context.Context, *Env) (value.Value, error) {
	return encodeBase64(r.Text), nil
}
