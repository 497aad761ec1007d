package file

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/re"
	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
)

// findConditions is the arguments by which file.find selects.
type findConditions struct {
	Name   string `arg:"name"`
	IName  string `arg:"iname"`
	Regex  string `arg:"regex"`
	IRegex string `arg:"iregex"`
	Type   string `arg:"type"`
	Owner  string `arg:"owner"`
	Group  string `arg:"group"`
	Size   string `arg:"size"`
	Age    string `arg:"mtime"`
	Grep   string `arg:"grep"`
}

type findCondition func(entry) (bool, error)

// In Salt a name is a regular expression but for these, so a ? also stands for nothing.
var nameWildcards = strings.NewReplacer(".", `\.`, "?", ".?", "*", ".*")

// compile returns the conditions that are given, the cheapest first.
func (f findConditions) compile(ctx context.Context, view host.View) (conditions []findCondition, err error) {
	byName := func(flags re.Flags) func(string) (findCondition, error) {
		return func(text string) (findCondition, error) {
			return nameMatches(ctx, nameWildcards.Replace(text)+"$", flags)
		}
	}
	byRegex := func(flags re.Flags) func(string) (findCondition, error) {
		return func(text string) (findCondition, error) { return nameMatches(ctx, text, flags) }
	}
	for _, c := range []struct {
		argument, text string
		compile        func(string) (findCondition, error)
	}{
		{"type", f.Type, isOfType},
		{"size", f.Size, hasSize},
		{"mtime", f.Age, hasAge},
		{"owner", f.Owner, func(text string) (findCondition, error) { return belongsTo(ctx, view, text, false) }},
		{"group", f.Group, func(text string) (findCondition, error) { return belongsTo(ctx, view, text, true) }},
		{"name", f.Name, byName(0)},
		{"iname", f.IName, byName(re.IgnoreCase)},
		{"regex", f.Regex, byRegex(0)},
		{"iregex", f.IRegex, byRegex(re.IgnoreCase)},
		{"grep", f.Grep, func(text string) (findCondition, error) { return holdsMatch(ctx, view, text) }},
	} {
		if c.text == "" {
			continue
		}
		condition, err := c.compile(c.text)
		if err != nil {
			return nil, &arguments.Error{Name: c.argument, Err: err}
		}
		conditions = append(conditions, condition)
	}
	return conditions, nil
}

func words(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

func nameMatches(ctx context.Context, expression string, flags re.Flags) (findCondition, error) {
	pattern, err := re.CompileContext(ctx, expression, flags)
	return func(e entry) (bool, error) {
		match, err := pattern.Match(e.name())
		return match != nil, err
	}, err
}

func holdsMatch(ctx context.Context, view host.View, expression string) (findCondition, error) {
	pattern, err := re.CompileContext(ctx, expression, 0)
	return func(e entry) (bool, error) {
		if !e.info.IsFile() {
			return false, nil
		}
		text, err := view.ReadFile(e.path)
		if err != nil {
			return false, fmt.Errorf("%s: %w", e.path, err)
		}
		match, err := pattern.Search(text)
		return match != nil, err
	}, err
}

func isOfType(letters string) (findCondition, error) {
	if strings.Trim(letters, "bcdflps, ") != "" {
		return nil, fmt.Errorf("%q has a letter other than b, c, d, f, l, p and s", letters)
	}
	return func(e entry) (bool, error) {
		return strings.ContainsAny(letters, fileTypes[e.info.Mode.Type()].letter), nil
	}, nil
}

func belongsTo(ctx context.Context, view host.View, names string, groups bool) (findCondition, error) {
	var ids []int
	for _, name := range words(names) {
		id, err := strconv.Atoi(name)
		if err != nil && groups {
			var group accounts.Group
			group, err = accounts.LookupGroup(ctx, view, name)
			id = group.GID
		} else if err != nil {
			var user accounts.User
			user, err = accounts.LookupUser(ctx, view, name)
			id = user.UID
		}
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	if groups {
		return func(e entry) (bool, error) { return slices.Contains(ids, e.info.Owner.GID), nil }, nil
	}
	return func(e entry) (bool, error) { return slices.Contains(ids, e.info.Owner.UID), nil }, nil
}

var sizeSyntax = regexp.MustCompile(`^\s*([+-]?)(\d+(?:\.\d*)?)\s*([bkmgt]?)\s*$`)

// hasSize takes a size with no sign for all those that round down to it.
func hasSize(text string) (findCondition, error) {
	parts := sizeSyntax.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return nil, fmt.Errorf("%q is not a size such as +10m, -4k or 512", text)
	}
	number, err := strconv.ParseFloat(parts[2], 64)
	unit := float64(int64(1) << (10 * strings.Index("bkmgt", parts[3])))
	least := math.Floor(number * unit)
	most := least + unit - 1
	switch parts[1] {
	case "+":
		most = math.Inf(1)
	case "-":
		least, most = 0, least
	}
	return func(e entry) (bool, error) { return least <= float64(e.info.Size) && float64(e.info.Size) <= most, nil }, err
}

var ageSyntax = regexp.MustCompile(strings.ReplaceAll(`^\s*([+-]?)(?:Nw)?\s*(?:Nd)?\s*(?:Nh)?\s*(?:Nm)?\s*(?:Ns)?\s*$`, "N", `(\d+(?:\.\d*)?)\s*`))

// hasAge selects what is older or, after a minus, newer. The age is cut to a whole number of its smallest unit.
func hasAge(text string) (findCondition, error) {
	parts := ageSyntax.FindStringSubmatch(strings.ToLower(text))
	if parts == nil || strings.Join(parts[2:], "") == "" {
		return nil, fmt.Errorf("%q is not an age such as +30d, -2h or 1w3d", text)
	}
	var age, smallest float64
	for i, unit := range []time.Duration{7 * 24 * time.Hour, 24 * time.Hour, time.Hour, time.Minute, time.Second} {
		if number, err := strconv.ParseFloat(parts[2+i], 64); err == nil {
			age, smallest = age+number*unit.Seconds(), unit.Seconds()
		}
	}
	limit := seconds(time.Now()) - math.Floor(age/smallest)*smallest
	return func(e entry) (bool, error) {
		return (float64(e.info.Modified.Unix()) > limit) == (parts[1] == "-"), nil
	}, nil
}
