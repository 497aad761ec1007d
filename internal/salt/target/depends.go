package target

// assumption is the result given to each term that reads an unknown fact. Each `not` inverts it, so assumeTrue finds
// whether the expression can match, and assumeFalse whether it must.
type assumption int

const (
	assumeTrue  assumption = 1
	assumeFalse assumption = -1
)

// The facts that are not grains by those names.
const (
	FactID     = "id"
	FactPillar = "pillar"
	FactNumber = "kmaster:number"
)

// unknownFacts says which facts are not known, and keeps the last of them that a term asked for.
type unknownFacts struct {
	unknown func(fact string) bool
	asked   string
}

// readingFact marks a term as one that reads a fact: the ID, the pillar, or the grain of that name.
func readingFact(fact string, t test) test {
	return func(node Node) (bool, error) {
		if node.unknowns != nil && node.unknowns.unknown(fact) {
			node.unknowns.asked = fact
			return node.assumed == assumeTrue, nil
		}
		return t(node)
	}
}

// Decide is Match for a node of which some facts are not known. If the result depends on those, it names one.
func (e *Expr) Decide(node Node, unknown func(fact string) bool) (matches bool, dependsOn string, err error) {
	node.unknowns, node.assumed = &unknownFacts{unknown: unknown}, assumeFalse
	if matches, err = e.Match(node); matches || err != nil {
		return matches, "", err
	}
	node.assumed = assumeTrue
	if possible, err := e.Match(node); !possible {
		return false, "", err
	}
	return false, node.unknowns.asked, nil
}

// IsFixedGrain reports whether a grain is the node's ID, roles or provider, which the master assigns.
func IsFixedGrain(grain string) bool { return grain == "id" || grain == "roles" || grain == "cloud" }

// DependsOnGrains reports whether the node's own grains, or its pillar, may decide whether the expression selects it.
// If not, its ID, roles and provider do.
func (e *Expr) DependsOnGrains(node Node) bool {
	_, dependsOn, err := e.Decide(node, func(fact string) bool { return !IsFixedGrain(fact) })
	return dependsOn != "" || err != nil
}

func (p *parser) noteID(id string) {
	if id != "" && len(p.expanding) == 0 {
		p.ids = append(p.ids, id)
	}
}

// IDs returns the node IDs that the expression spells out, alone or in lists, other than through a nodegroup.
func (e *Expr) IDs() []string { return e.ids }
