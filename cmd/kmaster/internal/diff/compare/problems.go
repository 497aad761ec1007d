package compare

import (
	"fmt"
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
	"kmaster/minion/preview"
)

// reportFaults makes an error of a state that fails at HEAD, unless it fails alike at BASE: then the edit did not cause it.
func (d *differ) reportFaults(p *pair) {
	before, after := p.base.fault(), p.head.fault()
	alike := before != nil && after != nil && before.Message == after.Message
	before, after = p.maskedFault(p.base, before), p.maskedFault(p.head, after)
	d.result.Incomplete = d.result.Incomplete || alike && p.head.Supported
	switch {
	case after != nil && preview.NeedsPython(*after):
		d.warnOfPython(Head, *after)
	case after != nil && !p.head.Supported:
		if p.changed() {
			d.warn(Head, *after, "only the arguments of "+p.head.id()+" are compared: ")
		}
	case alike && !p.changed() && p.head.renderErr == nil:
		// Lint takes no inventory, so name one state. The cause is left out, as it may differ on every node and give each its own warning.
		if !d.warnedOfUnchanged {
			d.warn(Head, diag.Problem{Pos: p.head.Chunk.Pos}, "unchanged states fail on both sides, starting with "+p.head.id()+
				"; `kmaster lint` or a dry run lists them")
		}
		d.warnedOfUnchanged = true
	case alike:
		d.warn(Head, *after, p.head.id()+" fails on both sides, so its diff may be incomplete: ")
	case after != nil:
		d.result.Errors = append(d.result.Errors, d.problem(Head, *after, ""))
	case p.head != nil && p.head.NeedsValue:
		if p.changed() {
			d.warn(Head, diag.Problem{Pos: p.head.Chunk.Pos}, "only the arguments of "+p.head.id()+" are compared, as it needs the real value of a secret")
		}
	case before != nil && p.base.Supported:
		d.warn(Base, *before, p.base.id()+" fails there, so its files count as absent: ")
	case p.head != nil && p.head.renderErr != nil:
		d.warn(Head, diag.From(p.head.renderErr)[0], "a template of "+p.head.id()+" is compared as written, as it does not render: ")
	}
}

// fault is why a state would fail on any node, or nil.
func (s *sideState) fault() *diag.Problem {
	if s == nil || len(s.Faults) == 0 {
		return nil
	}
	return &s.Faults[0]
}

func (d *differ) warn(side Side, cause diag.Problem, preface string) {
	d.result.Warnings = append(d.result.Warnings, d.problem(side, cause, preface))
}

func (d *differ) problem(side Side, cause diag.Problem, preface string) Problem {
	cause.Message = d.mask(preface + d.base.conceal(d.head.conceal(cause.Message)))
	return Problem{Problem: cause, Side: side}
}

// warnOfEncrypted names each encrypted value that differs. Templates saw only stand-ins, so one that tests or
// measures the value may have shown no change.
func (d *differ) warnOfEncrypted(path string, before, after value.Value) {
	switch after := after.(type) {
	case *value.Dict:
		old, _ := before.(*value.Dict)
		for key, item := range after.All() {
			d.warnOfEncrypted(path+":"+value.Str(key), old.Get(key), item)
		}
	case *value.List:
		old, _ := value.AsSequence(before)
		for i, item := range after.Items[:min(len(old), len(after.Items))] {
			d.warnOfEncrypted(fmt.Sprint(path, ":", i), old[i], item)
		}
	case value.Secret:
		if after.IsStandIn() && before != nil && !slices.Equal(value.SecretTexts(before), value.SecretTexts(after)) {
			d.warn(Head, diag.Problem{}, "the encrypted value of the pillar key "+path[1:]+" changed")
		}
	}
}
