package tree

// OpenPillar returns a tree with no states, and with the pillar of Options.Pillar, which may be empty.
func OpenPillar(names []string) (*Tree, error) {
	t := &Tree{States: FromList(nil), Pillar: FromList(nil)}
	_, err := t.openPillar(names, nil)
	return t, err
}
