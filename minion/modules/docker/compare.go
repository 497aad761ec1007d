package docker

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
)

// givenLabel records a digest of each given setting that the daemon would otherwise fill in. Nothing else tells a
// value that a state has stopped giving from the daemon's default.
const givenLabel = "kmaster.given"

// setting is one field of settings.
type setting struct {
	reflect.Value
	filled, private bool
}

// all yields the settings under the names of their arguments.
func (s *settings) all() iter.Seq2[string, setting] {
	return func(yield func(string, setting) bool) {
		for _, field := range reflect.VisibleFields(reflect.TypeFor[settings]()) {
			name, _, _ := strings.Cut(field.Tag.Get("arg"), ",")
			marks := field.Tag.Get("compare")
			one := setting{reflect.ValueOf(s).Elem().FieldByIndex(field.Index), strings.Contains(marks, "filled"), strings.Contains(marks, "private")}
			if name != "" && !yield(name, one) {
				return
			}
		}
	}
}

func isEmpty(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}

func jsonOf(v any) string {
	data, _ := json.Marshal(v) // plain data cannot fail
	return string(data)
}

// given returns the digests for givenLabel.
func (s *settings) given() mapping {
	digests := mapping{}
	normal := s.normalized()
	for name, one := range normal.all() {
		if one.filled && !isEmpty(one.Value) {
			digests[name] = fmt.Sprintf("%.4x", sha256.Sum256([]byte(jsonOf(one.Interface()))))
		}
	}
	return digests
}

func merged[M ~map[string]V, V any](below, above M) M {
	both := M{}
	maps.Copy(both, below)
	maps.Copy(both, above)
	return both
}

// withImage returns the settings as the daemon completes them from an image.
func (s *settings) withImage(from config) *settings {
	all := *s
	all.User, all.WorkingDir, all.StopSignal = cmp.Or(s.User, from.User), cmp.Or(s.WorkingDir, from.WorkingDir), cmp.Or(s.StopSignal, from.StopSignal)
	all.Env = environmentOf(merged(from.Env.byName(), s.Env.byName()))
	all.Labels, all.Volumes, all.ExposedPorts = merged(from.Labels, s.Labels), merged(from.Volumes, s.Volumes), merged(from.ExposedPorts, s.ExposedPorts)
	if len(s.Entrypoint)+len(s.Cmd) == 0 {
		all.Cmd = from.Cmd
	}
	if s.Entrypoint == nil {
		all.Entrypoint = from.Entrypoint
	}
	own, inherited := &all.Healthcheck, from.Healthcheck
	if len(own.Test) == 0 {
		own.Test = inherited.Test
	}
	own.Interval, own.Timeout = cmp.Or(own.Interval, inherited.Interval), cmp.Or(own.Timeout, inherited.Timeout)
	own.StartPeriod, own.Retries = cmp.Or(own.StartPeriod, inherited.StartPeriod), cmp.Or(own.Retries, inherited.Retries)
	return &all
}

func sorted[L ~[]T, T any](list L, normal func(T) T) L {
	list = slices.Clone(list)
	for i := 0; i < len(list) && normal != nil; i++ {
		list[i] = normal(list[i])
	}
	slices.SortFunc(list, func(a, b T) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return slices.CompactFunc(list, func(a, b T) bool { return reflect.DeepEqual(a, b) })
}

// normalized gives one spelling to settings that mean the same.
func (s *settings) normalized() *settings {
	n := *s
	n.Env, n.Labels, n.Volumes, n.PortBindings = environmentOf(s.Env.byName()), maps.Clone(s.Labels), maps.Clone(s.Volumes), portBindings{}
	delete(n.Labels, givenLabel)
	n.Binds = sorted(s.Binds, func(bind string) string {
		delete(n.Volumes, strings.Split(bind+":", ":")[1]) // Salt lists the target of a bind as a volume too
		return strings.TrimSuffix(bind, ":rw")
	})
	for port, bindings := range s.PortBindings {
		n.PortBindings[port] = sorted(bindings, nil)
	}
	n.Links = sorted(s.Links, func(link string) string {
		name, alias, _ := strings.Cut(link, ":")
		return path.Base(name) + ":" + path.Base(alias)
	})
	capability := func(name string) string { return strings.TrimPrefix(strings.ToUpper(name), "CAP_") }
	n.CapAdd, n.CapDrop = sorted(s.CapAdd, capability), sorted(s.CapDrop, capability)
	n.ExtraHosts, n.GroupAdd, n.SecurityOpt = sorted(s.ExtraHosts, nil), sorted(s.GroupAdd, nil), sorted(s.SecurityOpt, nil)
	n.Ulimits, n.Devices = sorted(s.Ulimits, nil), sorted(s.Devices, nil)
	n.PidsLimit = max(s.PidsLimit, 0)
	if s.NetworkMode == "default" || s.NetworkMode == "bridge" {
		n.NetworkMode = ""
	}
	if s.RestartPolicy.Name == "no" {
		n.RestartPolicy.Name = ""
	}
	if s.WorkingDir != "" {
		n.WorkingDir = path.Clean(s.WorkingDir)
	}
	if slices.Equal(s.Entrypoint, commandLine{""}) {
		n.Entrypoint = nil
	}
	return &n
}

// covers reports whether a value has all that is given in another, and perhaps the daemon's defaults beside it.
func covers(actual, given reflect.Value) bool {
	all := true
	switch {
	case isEmpty(given):
	case given.Kind() == reflect.Struct:
		for i := range given.NumField() {
			all = all && covers(actual.Field(i), given.Field(i))
		}
	case given.Kind() == reflect.Map:
		for key, v := range given.Seq2() {
			all = all && actual.MapIndex(key).IsValid() && actual.MapIndex(key).Equal(v)
		}
	case given.Kind() == reflect.Slice:
		for _, item := range given.Seq2() {
			found := false
			for _, other := range actual.Seq2() {
				found = found || other.Equal(item)
			}
			all = all && found
		}
	default:
		return reflect.DeepEqual(actual.Interface(), given.Interface())
	}
	return all
}

// differences returns, by argument, how a container's settings differ from the wanted ones, which include the image's.
func differences(actual, wanted *settings) map[string]any {
	var recorded mapping
	_ = json.Unmarshal([]byte(actual.Labels[givenLabel]), &recorded) // a container that another program made has none
	given, has, found := wanted.given(), maps.Collect(actual.normalized().all()), map[string]any{}
	for name, want := range wanted.normalized().all() {
		got := has[name]
		same := isEmpty(got.Value) && isEmpty(want.Value) || reflect.DeepEqual(got.Interface(), want.Interface())
		if want.filled {
			same = covers(got.Value, want.Value) && (recorded[name] == "" || recorded[name] == given[name])
		}
		switch {
		case same:
		case name == "environment":
			found[name] = differingNames(actual.Env.byName(), wanted.Env.byName())
		case want.private:
			found[name] = "changed"
		default:
			found[name] = oldAndNew(shown(got.Value), shown(want.Value))
		}
	}
	return found
}

func shown(v reflect.Value) any {
	switch {
	case isEmpty(v):
		return nil
	case v.Kind() == reflect.String:
		return v.String()
	}
	return jsonOf(v.Interface())
}

func differingNames(actual, wanted mapping) map[string]any {
	names := map[string]any{}
	for name := range merged(actual, wanted) {
		before, had := actual[name]
		switch after, has := wanted[name]; {
		case !had:
			names[name] = "added"
		case !has:
			names[name] = "removed"
		case before != after:
			names[name] = "changed"
		}
	}
	return names
}
