package arguments_test

import (
	"fmt"
	"strings"
	"testing"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
	"kmaster/test/treetest"
)

type sample struct {
	A value.Value `arg:"a"`
	D value.Value `arg:"d"`
	E value.Value `arg:"e"`
	N int         `arg:"n"`
}

func bind(target any, rules arguments.Rules, args jinja.Args) error {
	given, err := arguments.NewSignature(target, rules).Match(args.Positional, args.Keywords)
	if err != nil {
		return err
	}
	return given.Fill(target)
}

func TestACallIsMatchedWithItsSignature(t *testing.T) {
	rules := arguments.Rules{Order: "a b c d * e", Unsupported: []string{"c=False", "f"}, NoEffect: map[string]string{"b": "It is unused."}}
	for want, args := range map[string]jinja.Args{
		"{1 4 <nil> 0}":                    {Positional: []value.Value{1, 2, false, 4}},
		"{<nil> <nil> 5 0}":                {Keywords: value.NewDict("b", 2, "e", 5, "f", nil)},
		"c is not supported, other than":   {Positional: []value.Value{1, 2, true}},
		"f is not supported; leave it out": {Keywords: value.NewDict("f", "")},
		"unexpected keyword argument 'g'":  {Keywords: value.NewDict("g", 1)},
		"unexpected keyword argument 'n'":  {Keywords: value.NewDict("n", 1)},
		"multiple values for argument 'b'": {Positional: []value.Value{1, 2}, Keywords: value.NewDict("b", 2)},
		"1 more positional":                {Positional: []value.Value{1, 2, false, 4, 5}},
	} {
		var bound sample
		err := bind(&bound, rules, args)
		got := fmt.Sprint(bound)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("want %s, got %s", want, got)
		}
	}
}

func TestTheRemainingArguments(t *testing.T) {
	var bound struct {
		First    string        `arg:"first,required"`
		Rest     []value.Value `arg:"*"`
		Flag     bool          `arg:"flag,switch"`
		Keywords *value.Dict   `arg:"**"`
	}
	err := bind(&bound, arguments.Rules{}, jinja.Args{Positional: []value.Value{"a", 1, 2}, Keywords: value.NewDict("k", 3, "switch", 1)})
	if got := fmt.Sprintln(bound.First, bound.Rest, bound.Flag, value.Repr(bound.Keywords), err); got != "a [1 2] true {'k': 3} <nil>\n" {
		t.Error(got)
	}
	treetest.WantError(t, bind(&bound, arguments.Rules{}, jinja.Args{}), "missing argument 'first'")
}

func TestOnlyLikeStateConvertsValues(t *testing.T) {
	var bound sample
	args := jinja.Args{Keywords: value.NewDict("n", "7")}
	treetest.WantError(t, bind(&bound, arguments.Rules{}, args), "argument 'n' must be an integer, not str")
	if err := bind(&bound, arguments.Rules{LikeState: true}, args); err != nil || bound.N != 7 {
		t.Errorf("got %d, %v", bound.N, err)
	}
}

func TestBindingPassesASecretOnUnread(t *testing.T) {
	var reads value.ReadCounter
	var bound sample
	secret := reads.Copy(value.NewSecret("x"))
	err := bind(&bound, arguments.Rules{}, jinja.Args{Positional: []value.Value{secret}, Keywords: value.NewDict("d", secret)})
	if err != nil || reads.Reads() != 0 || bound.A != secret || bound.D != secret {
		t.Errorf("got %v after %d reads, %v", bound, reads.Reads(), err)
	}
}
