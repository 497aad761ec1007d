package ssh

import (
	"regexp"
	"strings"

	"kmaster/internal/salt/arguments"
)

var (
	optionForm = regexp.MustCompile(`(?:\\"|"(?:\\"|[^"])*"|[^,])+`)
	quotedForm = regexp.MustCompile(`^"((?:\\"|[^"])*)"$`)
	flagForm   = regexp.MustCompile(`^(restrict|cert-authority|(no-)?((port|agent|x11)-forwarding|(touch|verify)-required|pty|user-rc))$`)
)

// valued has the options that take a value. One without a form takes any text, and only once.
var valued = map[string]struct {
	form    *regexp.Regexp
	example string
}{
	"command":      {nil, "/bin/date"},
	"from":         {nil, "192.0.2.1"},
	"principals":   {nil, "ann"},
	"environment":  {regexp.MustCompile(`^\w+=`), "NAME=value"},
	"expiry-time":  {regexp.MustCompile(`^\d{8}(\d{4}(\d\d)?)?(?i:z|utc)?$`), "20301231"},
	"permitopen":   {regexp.MustCompile(`^.*[:/]([\w-]+|\*)$`), "host:80"},
	"permitlisten": {regexp.MustCompile(`^(.*:)?([\w-]+|\*)$`), "8080"},
	"tunnel":       {regexp.MustCompile(`^(\d+|(?i:any))$`), "0"},
}

// checkOptions refuses options for which sshd would pass over the key.
func checkOptions(options string) error {
	seen := map[string]bool{}
	for _, option := range optionForm.FindAllString(options, -1) {
		name, text, hasValue := strings.Cut(option, "=")
		name = strings.ToLower(name)
		rule, takesValue := valued[name]
		quoted := quotedForm.FindStringSubmatch(text)
		switch {
		case flagForm.MatchString(name):
			if hasValue {
				return arguments.Invalid("options", "%s takes no value", name)
			}
		case !takesValue:
			return arguments.Invalid("options", "sshd has no option %q, and would not accept the key; sshd(8) lists the options", name)
		case quoted == nil || (rule.form != nil && !rule.form.MatchString(quoted[1])):
			return arguments.Invalid("options", "sshd takes %s only with a value in double quotes, such as %s=%q", name, name, rule.example)
		case rule.form == nil && seen[name]:
			return arguments.Invalid("options", "sshd takes %s only once", name)
		}
		seen[name] = true
	}
	return nil
}
