package value

import (
	"math/rand/v2"
	"testing"
)

// changeSomething goes down from a dict in one of the ways that templates can, and changes what it ends at.
func changeSomething(random *rand.Rand, v Value) {
	fresh := NewDict("list", NewList(random.Int(), NewDict()), "pair", Tuple{NewList()})
	switch v := v.(type) {
	case Tuple:
		changeSomething(random, v[0])
	case *List:
		switch choice := random.IntN(4); {
		case choice == 0 || len(v.Items) == 0:
			v.Items = append(v.Items, fresh)
		case choice == 1:
			v.Items[0] = random.Int()
		default:
			changeSomething(random, v.Items[random.IntN(len(v.Items))])
		}
	case *Dict:
		if v.Len() == 0 {
			v.Set("first", fresh)
			return
		}
		key := v.Keys()[random.IntN(v.Len())]
		switch choice := random.IntN(100); {
		case choice == 0:
			v.Clear()
		case choice < 5:
			v.Delete(key)
		case choice < 30:
			v.Set(random.IntN(2*indexedFrom), fresh)
		case choice < 35:
			Merge(v, NewDict(key, fresh), true)
		case choice < 50:
			changeSomething(random, v.Copy().Get(key))
		case choice < 65:
			other := NewDict()
			other.Update(v)
			changeSomething(random, other.Get(key))
		default:
			changeSomething(random, v.Get(key))
		}
	}
}

func TestHistoryTakesBackAnyChange(t *testing.T) {
	for seed := range uint64(50) {
		// The twin has no history, and shows what root must be without reading root.
		root, twin := NewDict(), NewDict()
		history := NewHistory(root)
		ours, theirs := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 1))
		var checkpoints []Checkpoint
		var texts []string
		for i := range 30 {
			if i == 10 {
				history.Forget()
			}
			checkpoints, texts = append(checkpoints, history.Now()), append(texts, Repr(twin))
			for range 8 {
				changeSomething(ours, root)
				changeSomething(theirs, twin)
			}
		}
		expect := func(what, want string) {
			if got := Repr(root); got != want {
				t.Fatalf("seed %d, %s:\n got %s\nwant %s", seed, what, got, want)
			}
		}
		history.Visit(checkpoints[15], func() {
			expect("a visit", texts[15])
			changeSomething(ours, root)
		})
		expect("after a visit", Repr(twin))
		for i := 29; i >= 10; i -= 1 + ours.IntN(3) {
			history.Rewind(checkpoints[i])
			expect("rewound", texts[i])
			changeSomething(ours, root)
		}
	}
}
