package render

import (
	"slices"
	"strings"

	"kmaster/internal/base/diag"
)

// standInHint ends the message of a failure that may be due to a stand-in.
const standInHint = " (offline, an encrypted value is a stand-in; if its real shape matters here, give a sample with --set)"

// explain improves the error of a failed render, which may have read a secret or a stand-in.
func (r *Renderer) explain(err error, readSecret, readStandIn bool) error {
	problems := slices.Clone(diag.From(err))
	for i, p := range problems {
		if r.isAboutMissingFunction(p.Class) {
			p = diag.At(p.Pos, "%w", r.UnknownFunction(r.missing))
		}
		if readSecret {
			p = p.Masked(r.ScrubMessage)
		}
		// A nested render leaves the hint to the outermost one.
		if readStandIn && r.nested.depth == 0 && mayDependOnValue(p.Class.Kind) {
			p.Message += standInHint
		}
		problems[i] = p
	}
	return problems
}

// isAboutMissingFunction reports whether a problem is the use of salt['module.function'] or salt.module.function,
// for the function that was last looked up in vain.
func (r *Renderer) isAboutMissingFunction(class diag.Class) bool {
	name, ofSalt := strings.CutPrefix(class.Subject, (*saltObject)(nil).TypeName()+" ")
	return class.Kind == diag.MissingMember && ofSalt && r.missing != "" && (name == r.missing || strings.HasSuffix(r.missing, "."+name))
}

// mayDependOnValue reports whether the shape of a secret's value can cause a kind of problem.
func mayDependOnValue(kind diag.Kind) bool {
	switch kind {
	case diag.Undefined, diag.Unanswered, diag.UnsupportedFunction, diag.UnsupportedArgument, diag.UnsupportedRenderer:
		return false
	}
	return true
}
