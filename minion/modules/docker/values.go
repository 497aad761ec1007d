package docker

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/kit/shell"
)

// This file reads the forms in which Salt takes the settings. Errors quote no value that may be a secret.

// itemsOf returns the items of a list, or of a text with commas.
func itemsOf(v value.Value) []value.Value {
	text, isText := value.AsString(v)
	if !isText {
		return arguments.OneOrMany(v)
	}
	var items []value.Value
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// eachPair reads mappings, and texts with a separator. The value of a text without one is nil.
func eachPair(v value.Value, separator string, take func(key string, v value.Value) error) error {
	for _, item := range itemsOf(v) {
		pairs, isMapping := item.(*value.Dict)
		if !isMapping {
			text, err := arguments.Scalar(item)
			if err != nil {
				return err
			}
			pairs = value.NewDict(text, nil)
			if key, rest, found := strings.Cut(text, separator); found {
				pairs = value.NewDict(key, rest)
			}
		}
		for key, v := range pairs.All() {
			if v == nil && isMapping {
				v = ""
			}
			if err := take(value.Str(key), v); err != nil {
				return err
			}
		}
	}
	return nil
}

// eachText is eachPair for values that are texts, and must be there.
func eachText(v value.Value, separator string, take func(key, text string) error) error {
	return eachPair(v, separator, func(key string, v value.Value) error {
		text, err := arguments.Scalar(v)
		if err != nil || key == "" {
			return fmt.Errorf("want a mapping of texts, or items such as name%svalue", separator)
		}
		return take(key, text)
	})
}

type wordList []string

func (l *wordList) UnmarshalValue(v value.Value) (err error) {
	*l, err = arguments.Scalars(value.NewList(itemsOf(v)...))
	return err
}

type commandLine []string

func (c *commandLine) UnmarshalValue(v value.Value) error {
	words, err := arguments.Scalars(v)
	if _, isList := value.AsSequence(v); err == nil && !isList {
		words, err = shell.Split(words[0])
	}
	*c = append(commandLine{}, words...) // an empty one is not the image's
	return err
}

type environment []string

func (e *environment) UnmarshalValue(v value.Value) error {
	variables := mapping{}
	err := eachText(v, "=", func(name, text string) error { variables[name] = text; return nil })
	*e = environmentOf(variables)
	return err
}

func environmentOf(variables mapping) (e environment) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		e = append(e, name+"="+variables[name])
	}
	return e
}

func (e *environment) byName() mapping {
	variables := mapping{}
	for _, entry := range *e {
		name, text, _ := strings.Cut(entry, "=")
		variables[name] = text
	}
	return variables
}

type mapping map[string]string

func (m *mapping) UnmarshalValue(v value.Value) error {
	*m = mapping{}
	return eachPair(v, "=", func(key string, v value.Value) (err error) {
		if (*m)[key] = ""; v != nil {
			(*m)[key], err = arguments.Scalar(v)
		}
		return err
	})
}

type hostList []string

func (l *hostList) UnmarshalValue(v value.Value) error {
	return eachText(v, ":", func(name, address string) error { *l = append(*l, name+":"+address); return nil })
}

type linkList []string

func (l *linkList) UnmarshalValue(v value.Value) error {
	return eachPair(v, ":", func(name string, alias value.Value) error {
		if !value.Truth(alias) {
			alias = name
		}
		*l = append(*l, name+":"+value.Str(alias))
		return nil
	})
}

type bindList []string

func (l *bindList) UnmarshalValue(v value.Value) error {
	return eachPair(v, ":", func(source string, target value.Value) error {
		if details, ok := target.(*value.Dict); ok {
			var bind struct {
				Path     string `arg:"bind,required"`
				Mode     string `arg:"mode"`
				ReadOnly bool   `arg:"ro"`
			}
			if err := decodeAll(&bind, details); err != nil {
				return err
			}
			if bind.ReadOnly {
				bind.Mode = "ro"
			}
			target = strings.TrimSuffix(bind.Path+":"+bind.Mode, ":")
		}
		if target == nil || !path.IsAbs(value.Str(target)) {
			return fmt.Errorf("%s: want HOST:CONTAINER[:OPTIONS], with an absolute path in the container", source)
		}
		*l = append(*l, source+":"+value.Str(target))
		return nil
	})
}

// decodeAll fills a struct from a mapping, which must have no other key.
func decodeAll(target any, v value.Value) error {
	given := value.NewDict()
	for _, item := range arguments.OneOrMany(v) {
		part, ok := item.(*value.Dict)
		if !ok {
			return errors.New("want a mapping")
		}
		given.Update(part)
	}
	unknown, err := arguments.Decode(target, given)
	for key := range unknown.All() {
		return fmt.Errorf("there is no setting %s", value.Str(key))
	}
	return err
}

type pathSet map[string]struct{}

func (s *pathSet) UnmarshalValue(v value.Value) error {
	*s = pathSet{}
	for _, item := range itemsOf(v) {
		if !path.IsAbs(value.Str(item)) {
			return fmt.Errorf("%s is not an absolute path", value.Str(item))
		}
		(*s)[value.Str(item)] = struct{}{}
	}
	return nil
}

type byteSize int64

func (b *byteSize) UnmarshalValue(v value.Value) error {
	text, scale := strings.TrimSuffix(strings.ToLower(value.Str(v)), "b"), 1.0
	if at := strings.IndexAny(text, "kmgt"); at >= 0 && at == len(text)-1 {
		text, scale = text[:at], float64(int64(1)<<(10*(1+strings.IndexByte("kmgt", text[at]))))
	}
	number, err := strconv.ParseFloat(text, 64)
	if size := number * scale; err != nil || !(size >= -1 && size < 1<<62) {
		return errors.New("want a number of bytes, or a size such as 512M")
	}
	*b = byteSize(number * scale)
	return nil
}

type restartPolicy struct {
	Name              string `arg:"Name"`
	MaximumRetryCount int    `arg:"MaximumRetryCount"`
}

func (p *restartPolicy) UnmarshalValue(v value.Value) error {
	if v == false { // YAML's no
		v = "no"
	}
	if text, isText := value.AsString(v); isText {
		name, count, counted := strings.Cut(text, ":")
		if v = value.NewDict("Name", name); counted {
			v = value.NewDict("Name", name, "MaximumRetryCount", count)
		}
	}
	err := decodeAll(p, v)
	if err == nil && !slices.Contains([]string{"no", "always", "unless-stopped", "on-failure"}, p.Name) {
		return errors.New("want no, always, unless-stopped or on-failure[:COUNT]")
	}
	return err
}

type logConfig struct {
	Type   string  `arg:"Type,type"`
	Config mapping `arg:"Config,config"`
}

func (c *logConfig) UnmarshalValue(v value.Value) error { return decodeAll(c, v) }

type healthCheck struct {
	Test        healthTest `arg:"test,Test" json:",omitempty"`
	Interval    int        `arg:"interval,Interval" json:",omitempty"`
	Timeout     int        `arg:"timeout,Timeout" json:",omitempty"`
	StartPeriod int        `arg:"start_period,StartPeriod" json:",omitempty"`
	Retries     int        `arg:"retries,Retries" json:",omitempty"`
}

func (h *healthCheck) UnmarshalValue(v value.Value) error { return decodeAll(h, v) }

type healthTest []string

func (t *healthTest) UnmarshalValue(v value.Value) (err error) {
	if text, isText := value.AsString(v); isText {
		v = value.NewList("CMD-SHELL", text)
	}
	*t, err = arguments.Scalars(v)
	return err
}

type ulimit struct {
	Name string `arg:"Name,name,required"`
	Soft int    `arg:"Soft,soft,required"`
	Hard int    `arg:"Hard,hard,required"`
}

type ulimitList []ulimit

func (l *ulimitList) UnmarshalValue(v value.Value) error {
	for _, item := range itemsOf(v) {
		if text, isText := value.AsString(item); isText {
			name, limits, _ := strings.Cut(text, "=")
			soft, hard, both := strings.Cut(limits, ":")
			if !both {
				hard = soft
			}
			item = value.NewDict("Name", name, "Soft", soft, "Hard", hard)
		}
		var limit ulimit
		if decodeAll(&limit, item) != nil {
			return errors.New("want NAME=SOFT[:HARD], with whole numbers")
		}
		*l = append(*l, limit)
	}
	return nil
}

type device struct{ PathOnHost, PathInContainer, CgroupPermissions string }

type deviceList []device

func (l *deviceList) UnmarshalValue(v value.Value) error {
	for _, item := range itemsOf(v) {
		parts := strings.Split(value.Str(item), ":")
		if len(parts) > 3 || !path.IsAbs(parts[0]) {
			return errors.New("want HOST[:CONTAINER[:PERMISSIONS]]")
		}
		parts = append(parts, []string{parts[0], "rwm"}[len(parts)-1:]...)
		*l = append(*l, device{parts[0], parts[1], parts[2]})
	}
	return nil
}

type deviceRate struct {
	Path string
	Rate byteSize
}

type deviceRates []deviceRate

func (l *deviceRates) UnmarshalValue(v value.Value) error {
	return eachText(v, ":", func(name, text string) error {
		*l = append(*l, deviceRate{Path: name})
		return (*l)[len(*l)-1].Rate.UnmarshalValue(text)
	})
}

type deviceWeight struct {
	Path   string
	Weight int
}

type weightList []deviceWeight

func (l *weightList) UnmarshalValue(v value.Value) error {
	return eachText(v, ":", func(name, text string) error {
		weight, err := strconv.Atoi(text)
		*l = append(*l, deviceWeight{name, weight})
		return err
	})
}
