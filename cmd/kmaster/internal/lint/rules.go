package lint

// Severity says what a finding does to the exit code.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // the tree will not do what it says
	Warning Severity = "warning" // it probably will not; fails only a strict check
	Note    Severity = "note"    // never fails a check
)

// rule is one kind of finding. Its severity and its fix are the defaults of its findings.
type rule struct {
	name     string
	severity Severity
	// anyNode says that its findings hold whatever the grains and the pillar are.
	anyNode      bool
	summary, fix string
}

var (
	renderError = rule{"render-error", Error, false, "A file does not render or parse",
		"Correct the line; `kmaster render` shows the result for one profile."}
	invalidState = rule{"invalid-state", Error, false, "A state is malformed, or cannot succeed as written",
		"Correct the state; `kmaster doc` lists each function's arguments."}
	conflictingID = rule{"conflicting-id", Error, true, "An ID or a key is declared twice",
		"Rename one of them, or use extend to add to the first."}
	missingSLS = rule{"missing-sls", Error, true, "A top file or an include names an SLS that does not exist",
		"Correct the name, or add the folder that has it with --states."}
	missingSource = rule{"missing-source", Error, false, "A salt:// source is not in the tree",
		"Add the file, or correct the path, which starts at the root of the states."}
	missingRequisite = rule{"missing-requisite", Error, false, "A requisite or an extend matches no state",
		"Correct the module or the ID, or include the SLS that declares it."}
	cycle = rule{"cycle", Error, true, "Requisites form a cycle",
		"Remove one of these requisites; listen reacts to a change without ordering anything."}
	pathConflict = rule{"path-conflict", Error, false, "Two states undo each other's work on one path",
		"Let one state own the path: merge the two, or give the one that writes it `replace: False`."}
	unknownArgument = rule{"unknown-argument", Warning, true, "Nothing reads an argument",
		"Remove it; `kmaster doc` lists each function's arguments."}
	ignored = rule{"ignored", Warning, true, "Part of a state has no effect, as in Salt",
		"Write it as an argument of a state, `- key: value`, or remove it."}
	unsupportedArgument = rule{"unsupported-argument", Error, true, "An argument, or its value, works only in Salt",
		"Remove it, or do that part in a state of its own."}
	unsupportedState = rule{"unsupported-state", Error, true, "A state function is not implemented",
		"Use a function that `kmaster doc` lists, or cmd.run with a guard."}
	unsupportedFunction = rule{"unsupported-function", Error, true, "A template function or filter is not implemented",
		"Take the value from the pillar or the grains or, in a state's template, from cmd.run."}
	unsupportedRenderer = rule{"unsupported-renderer", Error, true, "A renderer or a template engine is not implemented",
		"Rewrite the file in Jinja and YAML."}
	pythonModule = rule{"python-module", Warning, true, "A kind of Python module is never run",
		"Move what a node should do to _modules or _states, and then remove it."}
	yamlValue = rule{"yaml-value", Warning, true, "YAML reads a value differently from how it was typed",
		"Put it in quotes; if a template prints it, end the expression with `| json`."}
	untrustedGrain = rule{"untrusted-grain", Warning, true, "The pillar selects files or secrets by a grain that nodes choose",
		"Select by ID, role: or provider:, which the master fixes. Let states or plain pillar values branch on other grains."}
	needsVouching = rule{"needs-vouching", Note, true, "A secret goes by ID, which a token or an admin must vouch for",
		"Enrol such nodes with `kmaster token create --id`, or run `kmaster nodes approve`; or select by role:."}
	unpublished = rule{"unpublished", Warning, true, "mine.get asks for what no pillar publishes",
		"List the function under mine_functions in the pillar of the nodes that should answer, or ask for kmaster.node."}
	invalidSecret = rule{"invalid-secret", Error, true, "An encrypted value is damaged, or stands where nothing decrypts it",
		"Paste the whole line that `kmaster secret encrypt` prints, as a value in the pillar."}
	plainSecret = rule{"plain-secret", Warning, true, "A !secret is in clear in git and on the masters",
		"Replace it with the line that `kmaster secret encrypt` prints."}
	invalidFile = rule{"invalid-file", Error, false, "A written JSON, YAML or systemd file does not parse",
		"Correct its source; `kmaster render --file PATH` prints the text."}
	unsplitVariable = rule{"unsplit-variable", Warning, true, "A unit passes a list of arguments as one",
		"Drop the braces, so that systemd splits the value at spaces."}
	removedAPI = rule{"removed-api", Warning, true, "A manifest uses an API version that Kubernetes has removed",
		"Move to the version that replaced it."}
	unchecked = rule{"unchecked", Warning, true, "Something could not be checked offline",
		"Mend the other findings, and run the check again."}
	unknownRule = rule{"unknown-rule", Warning, true, "A comment silences a rule that does not exist",
		"Use the name in brackets after the finding."}

	rules = []rule{
		renderError, invalidState, conflictingID, missingSLS, missingSource, missingRequisite, cycle, pathConflict,
		unknownArgument, ignored, unsupportedArgument, unsupportedState, unsupportedFunction, unsupportedRenderer,
		pythonModule, yamlValue, untrustedGrain, needsVouching, unpublished, invalidSecret, plainSecret, invalidFile,
		unsplitVariable, removedAPI, unchecked, unknownRule,
	}
)
