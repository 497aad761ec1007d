package value

// Texts returns the plain strings in v, at any depth.
func Texts(v Value) []string {
	if text, ok := v.(string); ok {
		return []string{text}
	}
	var found []string
	for _, item := range Children(v) {
		found = append(found, Texts(item)...)
	}
	return found
}
