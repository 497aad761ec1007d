package python

// message is one line of JSON, in either direction. Each request gets one reply. Before that, the other side may make
// requests of its own, to any depth.
//
// Python's requests are in callbacks.go, and kminion's in embedded/kminion/requests.py.
type message struct {
	Op     string `json:"op"`
	Name   string `json:"name,omitempty"` // of a function or a file
	Value  *datum `json:"value,omitempty"`
	Args   *datum `json:"args,omitempty"` // in a reply, only if the function has changed them
	Kwargs *datum `json:"kwargs,omitempty"`

	// In kminion's requests:
	Hello   *hello   `json:"hello,omitempty"` // in the first
	Setting *setting `json:"setting,omitempty"`
	Reacts  bool     `json:"reacts,omitempty"` // call the state's mod_watch
	Umask   uint32   `json:"umask,omitempty"`

	// In Python's requests:
	Guarded bool `json:"guarded,omitempty"` // the caller must change nothing, and does not know that
	Test    bool `json:"test,omitempty"`    // __opts__['test'], which the caller may have set

	// In replies:
	Failure     *failure `json:"failure,omitempty"`
	Found       *found   `json:"found,omitempty"`
	ContextUsed bool     `json:"context_used,omitempty"`
}

const opReply = "reply"

type hello struct {
	Staged    bool     `json:"staged"`
	Functions []string `json:"functions"`
	States    []string `json:"states"`
	Common    []string `json:"common"` // the arguments that every state takes
}

// setting is what may differ from one request to the next.
type setting struct {
	Opts        *datum             `json:"opts"`
	Grains      *datum             `json:"grains,omitempty"`      // if they have changed
	Environment map[string]*string `json:"environment,omitempty"` // the variables that have; null removes one
	AfterState  bool               `json:"after_state,omitempty"`
}

// failure is an exception, or the error of a callback.
type failure struct {
	Message string `json:"message"`
	Held    bool   `json:"held"` // it was stopped from changing the machine
}

func (f *failure) Error() string { return f.Message }

// found tells who has a function.
type found struct {
	By           string   `json:"by"`     // report.ByTree or report.BySalt; empty if neither
	Reason       string   `json:"reason"` // why a module that may have it is not loaded
	Faults       []string `json:"faults"` // of files that were passed over
	HasSalt      bool     `json:"has_salt"`
	Reacts       bool     `json:"reacts"`
	TakesTimeout bool     `json:"takes_timeout"`
}
