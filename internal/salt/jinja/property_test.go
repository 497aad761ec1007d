package jinja_test

import (
	"context"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
)

func TestIntegerArithmeticIsExactOrRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() int {
		if edges := []int{math.MinInt, math.MaxInt, -1, 0, 1}; random.IntN(4) == 0 {
			return edges[random.IntN(len(edges))]
		}
		return int(random.Uint64()) >> random.IntN(64)
	}
	for range 1000 {
		a, b := number(), number()
		x, y := big.NewInt(int64(a)), big.NewInt(int64(b))
		results := map[string]*big.Int{"a + b": new(big.Int).Add(x, y), "a - b": new(big.Int).Sub(x, y), "a * b": new(big.Int).Mul(x, y)}
		results["a ** 3"] = new(big.Int).Exp(x, big.NewInt(3), nil)
		if b != 0 {
			ratio := new(big.Rat).SetFrac(x, y)
			floor := new(big.Int).Div(ratio.Num(), ratio.Denom())
			results["a // b"], results["a % b"] = floor, new(big.Int).Sub(x, new(big.Int).Mul(floor, y))
		}
		for expression, want := range results {
			if got, err := render(t, "{{ "+expression+" }}", "a", a, "b", b); (err == nil) != want.IsInt64() || err == nil && got != want.String() {
				t.Fatalf("%s with %d and %d: got %s, %v, want %s", expression, a, b, got, err, want)
			}
		}
	}
}

func randomValue(random *rand.Rand, depth int) value.Value {
	words := []string{"a", "yes", "1", "010", "1:30", "- ", ": ", " #", ",", "}", "'", `"`, `\`, " ", "\n", "\t", "é", "😀", "~", strings.Repeat("word ", 9)}
	text := func() string {
		var out strings.Builder
		for range random.IntN(5) {
			out.WriteString(words[random.IntN(len(words))])
		}
		return out.String()
	}
	list, dict := value.NewList(), value.NewDict()
	for range random.IntN(4) * min(depth, 1) {
		item := randomValue(random, depth-1)
		list.Items = append(list.Items, item)
		dict.Set(text(), value.DeepCopy(item))
	}
	choices := []value.Value{list, list, dict, dict, text(), text(), nil, true, random.IntN(99) - 50, random.NormFloat64() * 1e20}
	return choices[random.IntN(len(choices))]
}

func TestValuesSurviveTheirOwnText(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		v := value.NewList(randomValue(random, 3))
		for _, copied := range []string{"v|yaml|load_yaml", "v|yaml(false)|load_yaml", "v|json|load_json", "v|tojson(2)|load_json", value.Repr(v)} {
			if got, err := render(t, "{{ "+copied+" == v }}", "v", v); got != "True" {
				t.Fatalf("%s of %s: got %s, %v", copied, value.Repr(v), got, err)
			}
		}
	}
}

// Any text must render, or fail with a position.
func FuzzRender(f *testing.F) {
	var table saltTable
	readTable(f, "salt.json", &table)
	for i, c := range table.Cases {
		if i < 100 || i%5 == 0 {
			f.Add(*c[0])
		}
	}
	f.Fuzz(func(t *testing.T, source string) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		table.Files["main"] = source
		out, err := table.Files.renderFile(ctx, "main", value.NewDict("p", value.NewDict("a", value.NewList(1, value.NewSecret("s")))))
		if err == nil && out.Text != "" {
			out.LineMap().At(1 + strings.Count(out.Text, "\n"))
		}
		if errors.Is(err, context.DeadlineExceeded) {
			return
		}
		for _, problem := range diag.From(err) {
			if problem.File == "" || problem.Line == 0 || strings.HasPrefix(problem.Message, "internal error") {
				t.Fatal(problem)
			}
		}
	})
}
