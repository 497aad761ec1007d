package stock

import (
	"fmt"
	"math"
	"math/big"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

var numberFilters = py.Table{"abs": abs, "int": toInt, "float": toFloat, "round": round, "filesizeformat": fileSize}

func number(c py.Call, v py.Value) float64 {
	f, ok := value.AsFloat(v)
	if !ok {
		c.Reject(v, "a number")
	}
	return f
}

func abs(c py.Call, v py.Value) py.Value {
	c.Bind()
	if math.Signbit(number(c, v)) {
		return py.Signed("-", v)
	}
	return py.Signed("+", v)
}

// asFloat is Python's float(v).
func asFloat(v py.Value) (float64, bool) {
	py.Defined(v)
	if text, ok := value.AsString(v); ok {
		return py.ParseFloat(text)
	}
	return value.AsFloat(v)
}

func toInt(c py.Call, v py.Value) py.Value {
	otherwise, base := py.Value(0), 10
	c.Bind("default?", &otherwise, "base?", &base)
	n, ok := value.AsInt(v)
	if text, isText := value.AsString(v); isText {
		n, ok = py.ParseInt(text, base)
	}
	if ok {
		return n
	}
	if f, ok := asFloat(v); ok && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return py.Truncate(f)
	}
	return otherwise
}

func toFloat(c py.Call, v py.Value) py.Value {
	otherwise := py.Value(0.0)
	c.Bind("default?", &otherwise)
	if f, ok := asFloat(v); ok {
		return f
	}
	return otherwise
}

func round(c py.Call, v py.Value) py.Value {
	digits, method := 0, "common"
	c.Bind("precision?", &digits, "method?", &method)
	f, scale := number(c, v), math.Pow10(digits)
	switch method {
	case "ceil":
		return py.Binary("/", py.Truncate(math.Ceil(f*scale)), scale)
	case "floor":
		return py.Binary("/", py.Truncate(math.Floor(f*scale)), scale)
	case "common":
	default:
		py.Raise("round: the method must be common, ceil or floor")
	}
	if n, ok := value.AsInt(v); ok {
		rounded, _ := py.ParseInt(roundToEven(big.NewRat(int64(n), 1), digits).RatString(), 10)
		return rounded
	}
	if exact := new(big.Rat).SetFloat64(f); exact != nil {
		rounded, _ := roundToEven(exact, digits).Float64()
		return math.Copysign(rounded, f)
	}
	return f
}

// roundToEven rounds exactly, as Python does: 2.675 is a little less than that, and goes down.
func roundToEven(x *big.Rat, digits int) *big.Rat {
	const beyondAnyFloat = 400
	scale, _ := new(big.Rat).SetString(fmt.Sprintf("1e%d", min(max(digits, -beyondAnyFloat), beyondAnyFloat)))
	x.Mul(x, scale).Add(x, big.NewRat(1, 2))
	whole := new(big.Int).Div(x.Num(), x.Denom())
	if x.IsInt() && whole.Bit(0) == 1 {
		whole.Sub(whole, big.NewInt(1))
	}
	return x.Quo(x.SetInt(whole), scale)
}

func fileSize(c py.Call, v py.Value) py.Value {
	var binary bool
	c.Bind("binary?", &binary)
	size, ok := asFloat(v)
	if !ok {
		c.Reject(v, "a number")
	}
	base, prefixes, unit := 1000.0, "kMGTPEZY", "B"
	if binary {
		base, prefixes, unit = 1024, "KMGTPEZY", "iB"
	}
	switch {
	case size == 1:
		return "1 Byte"
	case size < base:
		return fmt.Sprintf("%d Bytes", py.Truncate(size))
	}
	power := 1
	for power < len(prefixes) && size >= math.Pow(base, float64(power+1)) {
		power++
	}
	return fmt.Sprintf("%.1f %c%s", base*size/math.Pow(base, float64(power+1)), prefixes[power-1], unit)
}
