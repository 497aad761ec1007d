package value

// MapScalars returns a copy of v in which change has replaced each key and each item that is not a collection.
func MapScalars(v Value, change func(Value) Value) Value {
	mapItems := func(items []Value) []Value {
		mapped := make([]Value, len(items))
		for i, item := range items {
			mapped[i] = MapScalars(item, change)
		}
		return mapped
	}
	switch v := v.(type) {
	case *List:
		return NewList(mapItems(v.Items)...)
	case Tuple:
		return Tuple(mapItems(v))
	case *Dict:
		mapped := NewDict()
		for key, item := range v.All() {
			mapped.Set(MapScalars(key, change), MapScalars(item, change))
		}
		return mapped
	}
	return change(v)
}
