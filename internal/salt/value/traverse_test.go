package value_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/salt/value"
)

func TestTraverse(t *testing.T) {
	data := value.NewDict("list", value.NewList("x", value.NewDict("k", "v")), "ports", value.NewDict(80, "http", true, "on"), "null", nil)
	for path, want := range map[string]string{
		"list:0": "'x'", "list:-1:k": "'v'", "list:k": "'v'", "ports:80": "'http'", "ports:yes": "'on'", "null": "None",
		"list:2": "", "list:q": "", "list:0:0": "", "null:a": "", "ports:81": "", "": "",
	} {
		if v, found := value.Traverse(data, path, ":"); found != (want != "") || found && value.Repr(v) != want {
			t.Errorf("%q: got %s, %v, want %s", path, value.Repr(v), found, want)
		}
	}
}

func TestMerge(t *testing.T) {
	for mergeLists, list := range map[bool]string{false: "[2, 3]", true: "[1, 2, 3]"} {
		dst := value.NewDict("d", value.NewDict("l", value.NewList(1, 2), "kept", 1), "gone", value.NewDict("a", 1))
		value.Merge(dst, value.NewDict("new", 1, "gone", nil, "d", value.NewDict("l", value.NewList(2, 3))), mergeLists)
		if got, want := value.Repr(dst), "{'d': {'l': "+list+", 'kept': 1}, 'gone': None, 'new': 1}"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestDictAgreesWithAListOfKeys(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	dict := value.NewDict()
	var model []value.Value
	for range 5000 {
		n := random.IntN(6)
		spellings := []value.Value{n, float64(n), value.Repr(n), value.Markup(value.Repr(n)), value.Tuple{n, "a"}}
		key := spellings[random.IntN(len(spellings))]
		at := slices.IndexFunc(model, func(other value.Value) bool { return value.Equal(key, other) })
		switch {
		case dict.Has(key) != (at >= 0):
			t.Fatalf("Has(%s) is wrong for %s", value.Repr(key), value.Repr(dict))
		case at >= 0:
			dict.Delete(key)
			model = slices.Delete(model, at, at+1)
		default:
			dict = dict.Copy()
			dict.Set(key, nil)
			model = append(model, key)
		}
		if !value.Equal(value.Tuple(dict.Keys()), value.Tuple(model)) {
			t.Fatalf("got %s, want the keys %v", value.Repr(dict), model)
		}
	}
}

func TestSharedValuesMeetTheSizeLimit(t *testing.T) {
	v := value.Tuple{}
	for range 100 {
		v = slices.Repeat(value.Tuple{v}, 1000)
	}
	err := func() (err error) {
		defer value.CatchLimit(&err)
		value.Hashable(v)
		return nil
	}()
	if err == nil || !strings.Contains(err.Error(), "size limit") {
		t.Errorf("got %v", err)
	}
}
