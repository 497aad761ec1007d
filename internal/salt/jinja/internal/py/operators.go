package py

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
)

// Binary applies an arithmetic operator.
func Binary(op string, a, b Value) Value {
	if x, ok := value.AsInt(a); ok {
		if y, ok := value.AsInt(b); ok {
			return intOperation(op, x, y)
		}
	}
	if x, ok := value.AsFloat(a); ok {
		if y, ok := value.AsFloat(b); ok {
			return floatOperation(op, x, y)
		}
	}
	if result, ok := containerOperation(op, a, b); ok {
		return result
	}
	Defined(a, b)
	if op == "+" && IsString(a) {
		Raise(`can only concatenate str (not "%s") to str`, value.TypeName(b))
	}
	panic(Error("unsupported operand types for %s: '%s' and '%s'", op, value.TypeName(a), value.TypeName(b)))
}

func containerOperation(op string, a, b Value) (Value, bool) {
	switch op {
	case "+":
		return concatenate(a, b)
	case "*":
		if count, ok := value.AsInt(a); ok {
			return repeat(b, count)
		}
		if count, ok := value.AsInt(b); ok {
			return repeat(a, count)
		}
	case "%":
		if IsString(a) {
			return Percent(a, b), true
		}
	case "-":
		_, leftIsSet := asSet(a)
		_, rightIsSet := asSet(b)
		_, leftIsView := a.(*view)
		_, rightIsView := b.(*view)
		if leftIsSet && (rightIsSet || leftIsView) || rightIsSet && rightIsView {
			return NewSet(Items(a)).Difference(NewSet(Items(b))), true
		}
	}
	return nil, false
}

func concatenate(a, b Value) (Value, bool) {
	switch left := a.(type) {
	case *value.List:
		if right, ok := b.(*value.List); ok {
			return value.NewList(slices.Concat(left.Items, right.Items)...), true
		}
	case value.Tuple:
		if right, ok := b.(value.Tuple); ok {
			return slices.Concat(left, right), true
		}
	}
	if !IsString(a) || !IsString(b) {
		return nil, false
	}
	if IsMarkup(a) || IsMarkup(b) {
		return Escape(a) + Escape(b), true
	}
	return value.Str(a) + value.Str(b), true
}

func repeat(v Value, count int) (Value, bool) {
	if text, ok := value.AsString(v); ok {
		return Like(v, Repeat(text, count)), true
	}
	items, ok := value.AsSequence(v)
	if !ok {
		return nil, false
	}
	count = min(max(count, 0), MaxItems+1)
	CheckItems(len(items) * count)
	if _, isTuple := v.(value.Tuple); isTuple {
		return value.Tuple(slices.Repeat(items, count)), true
	}
	return value.NewList(slices.Repeat(items, count)...), true
}

func overflow() { RaiseLimit("an integer is past the limit of 64 bits") }

func add(x, y int) int {
	sum := x + y
	if (sum > x) != (y > 0) {
		overflow()
	}
	return sum
}

func subtract(x, y int) int {
	difference := x - y
	if (difference < x) != (y > 0) {
		overflow()
	}
	return difference
}

func multiply(x, y int) int {
	product := x * y
	if x != 0 && (product/x != y || x == -1 && y == math.MinInt) {
		overflow()
	}
	return product
}

func power(base, exponent int) int {
	result := 1
	for ; exponent > 0; exponent >>= 1 {
		if exponent&1 == 1 {
			result = multiply(result, base)
		}
		if exponent > 1 {
			base = multiply(base, base)
		}
	}
	return result
}

func intOperation(op string, x, y int) Value {
	switch {
	case op == "+":
		return add(x, y)
	case op == "-":
		return subtract(x, y)
	case op == "*":
		return multiply(x, y)
	case op == "**" && y >= 0:
		return power(x, y)
	case op == "**" || op == "/" || y == 0:
		return floatOperation(op, float64(x), float64(y))
	case op == "//" && y == -1:
		return subtract(0, x)
	}
	quotient, remainder := x/y, x%y
	if remainder != 0 && (remainder < 0) != (y < 0) {
		quotient, remainder = quotient-1, remainder+y
	}
	if op == "//" {
		return quotient
	}
	return remainder
}

func floatOperation(op string, x, y float64) float64 {
	switch {
	case op == "+":
		return x + y
	case op == "-":
		return x - y
	case op == "*":
		return x * y
	case op == "**":
		return floatPower(x, y)
	case y == 0:
		Raise("division by zero")
	case op == "/":
		return x / y
	}
	remainder := math.Mod(x, y)
	quotient := math.Round((x - remainder) / y)
	if remainder != 0 && (remainder < 0) != (y < 0) {
		quotient, remainder = quotient-1, remainder+y
	}
	if op == "//" {
		return math.Copysign(quotient, x/y)
	}
	return math.Copysign(remainder, y)
}

func floatPower(x, y float64) float64 {
	result := math.Pow(x, y)
	if whole, fraction := math.Modf(y); finite(result) && finite(x) && result != 0 && math.Abs(whole) < 1<<12 {
		result = exactPower(x, int(whole)) * math.Pow(x, fraction)
	}
	if finite(x) && finite(y) && !finite(result) {
		RaiseLimit("the result of ** is not a real number within the limit of 64 bits")
	}
	return result
}

// exactPower rounds once, as C's pow does. math.Pow rounds at each squaring, which shows in the last digits.
func exactPower(x float64, exponent int) float64 {
	const precision = 128
	result, base := big.NewFloat(1).SetPrec(precision), big.NewFloat(x).SetPrec(precision)
	for rest := magnitude(exponent); rest > 0; rest >>= 1 {
		if rest&1 == 1 {
			result.Mul(result, base)
		}
		base.Mul(base, base)
	}
	if exponent < 0 {
		result.Quo(big.NewFloat(1), result)
	}
	rounded, _ := result.Float64()
	return rounded
}

func finite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }

// Signed applies unary "-" or "+".
func Signed(op string, v Value) Value {
	if n, ok := value.AsInt(v); ok {
		return intOperation(op, 0, n)
	}
	f, ok := v.(float64)
	if !ok {
		Defined(v)
		Raise("bad operand type for unary %s: '%s'", op, value.TypeName(v))
	}
	if op == "-" {
		return -f
	}
	return f
}

// Compare applies a comparison operator, "in" or "not in".
func Compare(op string, a, b Value) bool {
	switch op {
	case "==":
		return value.Equal(a, b)
	case "!=":
		return !value.Equal(a, b)
	case "in":
		return Contains(b, a)
	case "not in":
		return !Contains(b, a)
	}
	if op[0] == '>' {
		a, b = b, a
	}
	orEqual := strings.HasSuffix(op, "=")
	if left, ok := asSet(a); ok {
		if right, ok := asSet(b); ok {
			return left.within(right) && (orEqual || !right.within(left))
		}
	}
	order := Order(a, b)
	return (order < 0 || order == 0 && orEqual) && !isNaN(a) && !isNaN(b)
}

func isNaN(v Value) bool {
	f, ok := v.(float64)
	return ok && math.IsNaN(f)
}
