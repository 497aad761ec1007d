package lint

import (
	"regexp"
	"strings"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/minion/preview"
)

var (
	// Where no state function says what a key holds, these guess it from the key's name.
	modeKey   = regexp.MustCompile(`(?i)mode|mask|perm|chmod`)
	clockKey  = regexp.MustCompile(`(?i)^(minute|hour|day|daymonth|dayweek|month)$`)
	amountKey = regexp.MustCompile(`(?i)(timeout|interval|delay|splay|ratio|factor|weight|threshold|seconds|percent|price|cpus?|order)$`)
	switchKey = regexp.MustCompile(`(?i)^(use|is|has|with|no|manage|install|create|remove|purge|allow|skip|force|auto|show)([_-]|$)|` +
		`enable|disable|^(debug|verbose|active|managed|installed|present|absent|required|optional|makedirs)$`)

	lostZeros    = regexp.MustCompile(`^\d+\.\d+0$`)
	sameQuantity = regexp.MustCompile(`^[-+]?(0|[1-9]\d*|[1-9]\d{0,2}(_\d{3})+)$`)
)

// checkValues finds the values and keys of an SLS or pillar file that YAML turns into something else.
func (l *linter) checkValues(source *render.Source) []Finding {
	if source.CloudConfig {
		return nil // its translation refuses every number or boolean that is out of place
	}
	var found []Finding
	holdsStates := l.files.has(source.Origin) && !l.files.files[source.Origin].inPillar
	for _, plain := range codec.PlainScalars([]byte(source.Text)) {
		if !changesWhenRead(plain) || isIntended(plain, holdsStates) {
			continue
		}
		pos := source.Pos(plain.Line)
		kind := "number"
		if _, isBool := plain.Value.(bool); isBool {
			kind = "boolean"
		}
		f := yamlValue.at(pos, "%s is read as the %s %s", plain.Text, kind, value.Str(plain.Value))
		switch line := l.files.line(pos); {
		case strings.Contains(expression.ReplaceAllString(line, ""), plain.Text):
			f.Fix = "Write '" + plain.Text + "' for the text, or " + value.Str(plain.Value) + " for the " + kind + "."
		case source.Sensitive:
			f.Message = "a value that may be made from a secret is read as a " + kind
		}
		found = append(found, f)
	}
	return found
}

// changesWhenRead reports whether a template or a file would get other text than was typed, by more than a matter of style.
func changesWhenRead(plain codec.PlainScalar) bool {
	switch plain.Value.(type) {
	case bool:
		return !strings.EqualFold(plain.Text, value.Str(plain.Value))
	case float64:
		return strings.Contains(plain.Text, ":") || lostZeros.MatchString(plain.Text)
	}
	return !sameQuantity.MatchString(plain.Text)
}

// isIntended reports whether the place of a value wants what YAML makes of it.
func isIntended(plain codec.PlainScalar, holdsStates bool) bool {
	path := plain.Path
	if plain.IsKey || len(path) == 0 || strings.Contains(plain.Text, ":") {
		return false
	}
	key := path[len(path)-1]
	switch plain.Value.(type) {
	case int:
		return modeKey.MatchString(key) || clockKey.MatchString(key)
	case float64:
		return amountKey.MatchString(key)
	}
	if path[0] == "extend" {
		path = path[1:]
	}
	if isArgument := holdsStates && len(path) == 3; isArgument && !plain.InList {
		module, _, _ := strings.Cut(path[1], ".")
		return !preview.TakesText(module, key)
	}
	return !plain.InList && switchKey.MatchString(key)
}

// checkPillarData checks a pillar that is one plain file.
func (l *linter) checkPillarData() {
	if l.Tree.PillarData == nil {
		return
	}
	if source, err := render.Data(*l.Tree.PillarData, l.cache); err == nil { // else the pillar did not compile either
		for _, f := range l.checkValues(source) {
			l.found.add(f, "")
		}
	}
}
