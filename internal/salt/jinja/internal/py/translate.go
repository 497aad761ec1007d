package py

import (
	"kmaster/internal/salt/value"
)

// makeTranslation is str.maketrans: it gives a mapping from code points to their replacements.
func makeTranslation(c Call, _ Value) Value {
	var from, to Value
	var deleted string
	c.Bind("x", &from, "y?", &to, "z?", &deleted)
	code := func(char Value) Value {
		if !IsString(char) {
			return char
		}
		return int([]rune(c.Text(Unpack(char, 1)[0]))[0])
	}
	table := value.NewDict()
	if to == nil {
		for char, replacement := range c.Dict(from).All() {
			table.Set(code(char), replacement)
		}
		return table
	}
	chars := Items(c.Text(from))
	for i, replacement := range Unpack(c.Text(to), len(chars)) {
		table.Set(code(chars[i]), code(replacement))
	}
	for _, char := range deleted {
		table.Set(int(char), nil)
	}
	return table
}

func translate(c Call, v Value) Value {
	var out Builder
	table := c.Dict(c.One())
	for _, char := range c.Text(v) {
		replacement, listed := table.Lookup(int(char))
		switch code, isCode := replacement.(int); {
		case !listed:
			out.Add(string(char))
		case isCode:
			out.Add(string(rune(code)))
		case replacement != nil:
			out.Add(c.Text(replacement))
		}
	}
	return out.String()
}
