package file

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/kit/shell"
)

// patchOptions is the options of file.patch. Those that name other files, or say what to do with rejects, cannot be given.
type patchOptions struct {
	passed  []string
	strip   *int
	reverse bool
}

var (
	passedToPatch = strings.Fields("-l --ignore-whitespace -E --remove-empty-files --binary -u --unified -c --context -n --normal")
	// These ask for what file.patch does anyway.
	impliedByPatch = strings.Fields("-s --silent --quiet --verbose -t --batch -f --force -N --forward --no-backup-if-mismatch")
	numberedOption = regexp.MustCompile(`^(-p|-F|--strip|--fuzz)=?(\d*)$`)
)

func (o *patchOptions) UnmarshalValue(v value.Value) error {
	var words shell.Words
	if err := words.UnmarshalValue(v); err != nil {
		return err
	}
	for i := 0; i < len(words); i++ {
		word := words[i]
		switch numbered := numberedOption.FindStringSubmatch(word); {
		case slices.Contains(impliedByPatch, word):
		case slices.Contains(passedToPatch, word):
			o.passed = append(o.passed, word)
		case word == "-R" || word == "--reverse":
			o.reverse = true
		case numbered == nil:
			return arguments.Unsupported("options", "%s is not supported", word)
		default:
			if numbered[2] == "" && i+1 < len(words) {
				i++
				numbered[2] = words[i]
			}
			number, err := strconv.Atoi(numbered[2])
			if err != nil || number < 0 {
				return fmt.Errorf("%s needs a number", numbered[1])
			}
			if numbered[1] == "-p" || numbered[1] == "--strip" {
				o.strip = &number
			} else {
				o.passed = append(o.passed, "--fuzz="+numbered[2])
			}
		}
	}
	return nil
}
