package target

// leaf is one matcher of an expression, with its pattern.
type leaf struct {
	matcher, pattern, delimiter string
	test                        test
}

func (p *parser) matcher(name, pattern, delimiter string) (test, error) {
	t, err := p.newTest(name, pattern, delimiter)
	p.leaves = append(p.leaves, leaf{name, pattern, delimiter, t})
	return t, err
}

// Nodegroups returns the names of the nodegroups that the expression uses, at any depth.
func (e *Expr) Nodegroups() []string {
	var names []string
	for _, l := range e.leaves {
		if l.matcher == "nodegroup" {
			names = append(names, l.pattern)
		}
	}
	return names
}
