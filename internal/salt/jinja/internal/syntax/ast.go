// Package syntax parses the text of a Jinja template into an immutable tree.
package syntax

import (
	"kmaster/internal/salt/value"
)

// Tree is a parsed template.
type Tree struct {
	Body   []Stmt
	Blocks map[string]*Block
}

// Line is the line of the source on which a node starts.
type Line int

// Start returns the line.
func (l Line) Start() int { return int(l) }

// Stmt is a statement.
type Stmt interface{ Start() int }

// Expr is an expression.
type Expr interface{ Start() int }

// Statements.
type (
	// Text is written as it is.
	Text struct {
		Line
		Text string
	}
	// Print is {{ Value }}.
	Print struct {
		Line
		Value Expr
	}
	// Do evaluates Value and drops the result.
	Do struct {
		Line
		Value Expr
	}
	// If runs the first branch whose test is true.
	If struct {
		Line
		Branches []Branch
	}
	// For is a loop. Filter may be nil.
	For struct {
		Line
		Target, Items, Filter Expr
		Recursive             bool
		Body, Else            []Stmt
	}
	// Jump is break or continue.
	Jump struct {
		Line
		Break bool
	}
	// Set assigns to a Name, to an Attr of a namespace, or to a Tuple of those.
	Set struct {
		Line
		Target, Value Expr
	}
	// Capture renders Body and filters the text. It assigns the result to Target, or writes it if there is none.
	Capture struct {
		Line
		Target  Expr
		Filters []*Filter
		Body    []Stmt
	}
	// With runs Body in a scope of its own, after assignments whose values come from the outer scope.
	With struct {
		Line
		Sets []*Set
		Body []Stmt
	}
	// Autoescape turns HTML escaping on or off for Body.
	Autoescape struct {
		Line
		Enabled Expr
		Body    []Stmt
	}
	// Macro defines a macro. Defaults belong to the last parameters.
	Macro struct {
		Line
		Name                                string
		Parameters                          []string
		Defaults                            []Expr
		Body                                []Stmt
		UsesVarargs, UsesKwargs, UsesCaller bool
	}
	// CallBlock writes the result of Call, to which it passes Caller.
	CallBlock struct {
		Line
		Call   *Call
		Caller *Macro
	}
	// Block is a part that a child template may replace.
	Block struct {
		Line
		Name             string
		Scoped, Required bool
		Body             []Stmt
	}
	// Extends names the parent template.
	Extends struct {
		Line
		File Expr
	}
	// Include writes another template.
	Include struct {
		Line
		File                       Expr
		IgnoreMissing, WithContext bool
	}
	// Import assigns a module to Target, through Filter if there is one, or else the given Names of the module.
	Import struct {
		Line
		File        Expr
		WithContext bool
		Target      string
		Filter      *Filter
		Names       []Alias
	}
)

// Branch is a part of an If. The else branch has no Test.
type Branch struct {
	Test Expr
	Body []Stmt
}

// Alias is "Name as Target".
type Alias struct{ Name, Target string }

// Expressions.
type (
	// Const is a literal scalar.
	Const struct {
		Line
		Value value.Value
	}
	// Name is a variable. Key is the same name, boxed once for lookups in mappings.
	Name struct {
		Line
		Name string
		Key  value.Value
	}
	// List is [a, b].
	List struct {
		Line
		Items []Expr
	}
	// Tuple is (a, b).
	Tuple struct {
		Line
		Items []Expr
	}
	// Dict is {k: v}. Keys and values alternate.
	Dict struct {
		Line
		Items []Expr
	}
	// Attr is Owner.Name.
	Attr struct {
		Line
		Owner Expr
		Name  string
	}
	// Item is Owner[Key].
	Item struct {
		Line
		Owner, Key Expr
	}
	// Slice is Owner[From:To:Step]. Each bound may be nil.
	Slice struct {
		Line
		Owner, From, To, Step Expr
	}
	// Call is Callee(Args).
	Call struct {
		Line
		Callee Expr
		Args   Args
	}
	// Filter is Operand|Name(Args). In a Capture or an Import it has no Operand.
	Filter struct {
		Line
		Operand Expr
		Name    string
		Args    Args
	}
	// Test is "Operand is Name(Args)".
	Test Filter
	// Unary is "not", "-" or "+".
	Unary struct {
		Line
		Op      string
		Operand Expr
	}
	// Binary is arithmetic, "and" or "or".
	Binary struct {
		Line
		Op          string
		Left, Right Expr
	}
	// Concat is a ~ b ~ c.
	Concat struct {
		Line
		Items []Expr
	}
	// Compare is a chain such as a < b <= c, with one operand more than it has Ops.
	Compare struct {
		Line
		Ops      []string
		Operands []Expr
	}
	// Conditional is "Then if Test else Else". Else may be nil.
	Conditional struct {
		Line
		Then, Test, Else Expr
	}
)

// Args are the arguments of a call. Star and StarStar are *args and **kwargs, or nil.
type Args struct {
	Positional     []Expr
	Keywords       []Keyword
	Star, StarStar Expr
}

// Keyword is name=Value.
type Keyword struct {
	Name  value.Value
	Value Expr
}
