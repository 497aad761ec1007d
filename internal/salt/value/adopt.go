package value

import "slices"

// Adopt returns now, but as a change of old where both are lists or dicts, so that whoever shares old sees it.
// What is equal stays as it is, and so a secret stays one.
func Adopt(old, now Value) Value {
	switch old := old.(type) {
	case *List:
		if now, ok := now.(*List); ok {
			for i := range min(len(old.Items), len(now.Items)) {
				if Equal(old.Items[i], now.Items[i]) || len(old.Items) == len(now.Items) && isSameEntry(old, now, i) {
					now.Items[i] = Adopt(old.Items[i], now.Items[i])
				}
			}
			old.Items = now.Items
			return old
		}
	case *Dict:
		if now, ok := now.(*Dict); ok {
			for _, key := range old.Keys() {
				if !now.Has(key) {
					old.Delete(key)
				}
			}
			for key, item := range now.All() {
				old.Set(key, Adopt(old.Get(key), item))
			}
			return old
		}
	case Secret:
		if Equal(old, now) {
			return old
		}
	}
	return now
}

// isSameEntry tells an item that was changed from one that was moved, as by sort.
func isSameEntry(old, now *List, at int) bool {
	return !slices.ContainsFunc(now.Items, func(item Value) bool { return Equal(old.Items[at], item) })
}
