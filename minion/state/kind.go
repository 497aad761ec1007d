package state

// Kind is what a state's plan says about the node. It decides whether the state can drift, and whether the engine has
// it look at the host again after it has acted.
type Kind int

const (
	// Describes is the default: the state would change only if the node differs from it.
	Describes Kind = iota
	// Follows wants the newest of something, so a change is no drift. Once it has acted, the node must have that.
	Follows
	// Acts changes on every run. Only a guard can tell that the node has drifted.
	Acts
	// Elsewhere is about something that may change at any moment, such as a server's answer or a remote branch.
	Elsewhere
	// Supplies changes nothing, and hands data to later states. It runs even where a run is narrowed to those.
	Supplies
)

// Classified is a function that is, or with some arguments may be, of another kind than Describes.
type Classified interface {
	Kind() Kind
}

// KindOf returns the kind of a function whose arguments are decoded.
func KindOf(function Function) Kind {
	if classified, ok := function.(Classified); ok {
		return classified.Kind()
	}
	return Describes
}
