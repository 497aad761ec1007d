package workflow

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
)

// targeting is the arguments that salt.state and salt.function share.
type targeting struct {
	Target      value.Value   `arg:"tgt,required" doc:"The nodes to run on."`
	TargetType  string        `arg:"tgt_type,expr_form" doc:"How to read tgt: compound, glob, list, pcre, grain, grain_pcre, pillar, pillar_pcre, pillar_exact, compound_pillar_exact, ipcidr or nodegroup. Default: compound, which includes globs."`
	Batch       string        `arg:"batch" doc:"Nodes at a time, as a number or as a share such as 25%."`
	Subset      int           `arg:"subset" doc:"Run on only so many of the nodes."`
	Timeout     time.Duration `arg:"timeout" doc:"Seconds that an offline node has to turn up. Default: the workflow's --wait."`
	Expect      bool          `arg:"expect_minions" doc:"False leaves out the nodes that are offline; salt.state then also succeeds on no node at all."`
	FailMinions []string      `arg:"fail_minions" doc:"The IDs of nodes whose failure does not fail the step."`
}

const noReturners = "there are no returners; read the result with `kmaster jobs show -o json`"

var refusedOnNodes = map[string]string{
	"ssh=False": "there is no salt-ssh; enrol the machine as a node", "ret=": noReturners, "ret_config=": noReturners, "ret_kwargs={}": noReturners,
}

var noEffectOnNodes = map[string]string{"roster": "It only matters with ssh."}

func (t *targeting) nodes(c *compiler) (*Nodes, error) {
	nodes := &Nodes{Subset: t.Subset, Timeout: t.Timeout, SkipOffline: !t.Expect, FailMinions: splitCommas(t.FailMinions)}
	var faults []error
	var err error
	if nodes.Target, err = t.expression(); err != nil {
		faults = append(faults, err)
	} else if _, err := (target.Matcher{Meter: c.meter}).Parse(nodes.Target, c.Groups); err != nil {
		faults = append(faults, &arguments.Error{Name: "tgt", Err: err})
	}
	if t.Batch != "" {
		number, isShare := strings.CutSuffix(strings.TrimSpace(t.Batch), "%")
		switch n, err := strconv.ParseInt(number, 10, 32); {
		case err != nil || n < 1 || isShare && n > 100:
			faults = append(faults, arguments.Invalid("batch", "want a number of nodes, or a share from 1%% to 100%%"))
		case isShare:
			nodes.Percent = int(n)
		default:
			nodes.Batch = int(n)
		}
	}
	return nodes, errors.Join(append(faults, checkCount("subset", t.Subset))...)
}

func checkCount(argument string, n int) error {
	const most = 1_000_000
	if n < 0 || n > most {
		return arguments.Invalid(argument, "want a number of nodes, up to %d", most)
	}
	return nil
}

// splitCommas returns the entries of a list that may also be written as one text with commas.
func splitCommas(texts []string) (entries []string) {
	for _, text := range texts {
		for entry := range strings.SplitSeq(text, ",") {
			if entry = strings.TrimSpace(entry); entry != "" {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

var prefixOfType = map[string]string{
	"pcre": "E@", "grain": "G@", "grain_pcre": "P@", "pillar": "I@", "pillar_pcre": "J@", "pillar_exact": "I@", "ipcidr": "S@", "nodegroup": "N@",
}

var targetTypes = []string{
	"compound", "compound_pillar_exact", "glob", "list", "pcre", "grain", "grain_pcre", "pillar", "pillar_pcre", "pillar_exact", "ipcidr", "nodegroup",
}

// expression returns the target as a compound expression.
func (t *targeting) expression() (string, error) {
	kind := t.TargetType
	switch {
	case kind == "range" || kind == "data":
		return "", arguments.Unsupported("tgt_type", "%s is not supported; select the nodes by role, grain or nodegroup", kind)
	case kind != "" && !slices.Contains(targetTypes, kind):
		return "", arguments.Invalid("tgt_type", "%w", diag.Errorf(diag.Other, "", "there is no type %.100q%s", kind, suggest.DidYouMean(kind, targetTypes)))
	}
	words, err := arguments.Scalars(t.Target)
	if err != nil {
		return "", &arguments.Error{Name: "tgt", Err: err}
	}
	text := strings.TrimSpace(strings.Join(words, " "))
	_, isList := value.AsSequence(t.Target)
	switch {
	case text == "" || kind == "list" && len(splitCommas(words)) == 0:
		return "", arguments.Invalid("tgt", "it is empty; '*' selects every node")
	case kind == "list":
		ids := strings.Join(splitCommas(words), ",")
		if strings.ContainsFunc(ids, unicode.IsSpace) {
			return "", arguments.Invalid("tgt", "a node's ID has no space in it; put commas between IDs")
		}
		return "L@" + ids, nil
	case isList && !strings.HasPrefix(kind, "compound"):
		return "", arguments.Invalid("tgt", "a list of IDs needs `tgt_type: list`")
	case kind == "glob" && (strings.ContainsAny(text, "@:") || strings.ContainsFunc(text, unicode.IsSpace)):
		return "", arguments.Invalid("tgt", "no node's ID matches this glob; for an expression, write `tgt_type: compound`")
	case kind == "compound_pillar_exact":
		return exactPillarTerms(text), nil
	case prefixOfType[kind] != "":
		return term(kind, text)
	}
	return strings.Join(strings.Fields(text), " "), nil
}

var (
	spaceInRegexp = regexp.MustCompile(`\\[^ ]|\\? `)
	escapeGlob    = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")
)

// term returns a pattern of one type as a word of a compound expression, which cannot hold a space.
func term(kind, pattern string) (string, error) {
	if kind == "pillar_exact" {
		pattern = escapeGlob.Replace(pattern)
	}
	key, _, hasKey := strings.Cut(pattern, ":")
	hasKey = hasKey && kind != "pcre"
	switch {
	case hasKey && strings.Contains(key, " "):
	case strings.HasSuffix(kind, "pcre"):
		pattern = spaceInRegexp.ReplaceAllStringFunc(pattern, func(found string) string {
			if strings.HasSuffix(found, " ") {
				return `\x20`
			}
			return found
		})
	case hasKey:
		pattern = strings.ReplaceAll(pattern, " ", "[!!-~]") // any character but the visible ones of ASCII
	}
	if strings.ContainsFunc(pattern, unicode.IsSpace) {
		return "", &arguments.Error{Name: "tgt", Err: fmt.Errorf("a target of the type %s cannot have a space there", kind)}
	}
	return prefixOfType[kind] + pattern, nil
}

// exactPillarTerms makes the pillar's terms of an expression match their text alone.
func exactPillarTerms(expression string) string {
	words := strings.Fields(expression)
	for i, word := range words {
		if strings.HasPrefix(word, "I@") || strings.HasPrefix(word, "J@") {
			words[i] = "I@" + escapeGlob.Replace(word[2:])
		}
	}
	return strings.Join(words, " ")
}
