package modules_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/modules"
	"kmaster/test/statetest"
)

// TestTheFunctionsOfPublicTreesResolve lists every function that 28 of 29 surveyed trees call.
func TestTheFunctionsOfPublicTreesResolve(t *testing.T) {
	const names = `grains.filter_by pillar.get grains.get config.get cmd.run mine.get file.file_exists file.dirname pkg.version user.info
		cp.list_states defaults.merge file.directory_exists file.readdir cmd.has_exec cp.list_master_dirs dnsutil.serial network.calc_net
		network.ip_in_subnet cmd.shell network.ip_addrs http.query log.debug file.join dig.A dig.AAAA slsutil.merge status.time cmd.run_all
		cmd.which config.option file.contains_regex log.error log.warning pkg.version_cmp postgres.user_create slsutil.renderer user.list_users`
	got := statetest.New(t, "").Render(`{% for name in '`+names+`'.split() if name not in salt
		or salt[name.split('.')[0]][name.split('.')[1]] is not callable %}{{ name }} {% endfor %}`, true)
	if want := "<postgres.user_create >"; !strings.Contains(got, want) { // as in Salt without PostgreSQL
		t.Errorf("want only %s missing, got %s", want, got)
	}
}

func TestEachFunctionHasTheMethodOfItsEffect(t *testing.T) {
	for _, name := range modules.Functions().Names() {
		d := modules.Functions().Lookup(name)
		function := d.New()
		_, evaluates := function.(funcs.Evaluator)
		_, reads := function.(hostfunc.Reader)
		_, changes := function.(hostfunc.Changer)
		if evaluates != (d.Effect == funcs.Pure) || changes != (d.Effect == funcs.ChangesHost) || reads == (evaluates || changes) {
			t.Errorf("%s has the effect %d, and Evaluate %t, Read %t, Plan and Result %t", name, d.Effect, evaluates, reads, changes)
		}
		if evaluates != funcs.PureFunctions().Has(name) {
			t.Errorf("%s must be in internal/salt/funcs if and only if it is pure", name)
		}
		if d.InMine != funcs.MineFunctions().Has(name) {
			t.Errorf("%s: a node and a master disagree on whether it is in the mine", name)
		}
		if !strings.HasSuffix(d.Summary, ".") {
			t.Errorf("%s: the summary is not a sentence: %q", name, d.Summary)
		}
	}
}

func TestEveryArgumentOfSaltsFunctionsIsAccountedFor(t *testing.T) {
	data, err := os.ReadFile("testdata/functions.tsv")
	if err != nil {
		t.Fatal(err)
	}
	functions := modules.Functions().InTemplates()
	unlisted := slices.DeleteFunc(functions.Names(), func(name string) bool { return name == "log.trace" }) // which Salt lacks
	for line := range strings.Lines(string(data)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		fields := strings.Split(line, "\t")
		name, positional := fields[0], strings.Fields(fields[1])
		if !functions.Has(name) {
			t.Fatalf("%s has a row, and does not exist", name)
		}
		unlisted = slices.DeleteFunc(unlisted, func(other string) bool { return other == name })
		s := functions.Lookup(name).Signature()
		if ours := s.Names()[:s.Positional]; !slices.Equal(positional, ours[:min(len(positional), len(ours))]) {
			t.Errorf("%s takes %q, and in Salt %q", name, ours, positional)
		}
		for _, keyword := range strings.Fields(fields[2]) {
			if !slices.Contains(s.Names(), keyword) {
				t.Errorf("%s lacks %s", name, keyword)
			}
		}
	}
	if len(unlisted) > 0 {
		t.Errorf("testdata/functions.tsv lacks %q", unlisted)
	}
}

// TestEachFunctionTakesAllItsArguments binds each with a value for every argument, which finds a field of a type that
// cannot be filled and an Order that names what does not exist.
func TestEachFunctionTakesAllItsArguments(t *testing.T) {
	samples := []value.Value{"", "utf-8", 1, true, value.NewDict(), value.NewList()}
	for _, name := range modules.Functions().Names() {
		d := modules.Functions().Lookup(name)
		keywords := value.NewDict()
		for _, p := range d.Signature().Parameters {
			if p.Used() {
				keywords.Set(p.Name, sampleFor(d, p.Name, samples))
			} else {
				keywords.Set(p.Name, nil)
			}
		}
		given, err := d.Signature().Match(nil, keywords)
		if err == nil {
			err = given.Fill(d.New())
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// sampleFor returns the first sample that an argument takes, or else the last.
func sampleFor(d *funcs.Definition, argument string, samples []value.Value) (sample value.Value) {
	alone := arguments.NewSignature(d.New(), arguments.Rules{Order: argument, LikeState: d.LikeState})
	for _, sample = range samples {
		if given, err := alone.Match([]value.Value{sample}, nil); err == nil && given.Fill(d.New()) == nil {
			break
		}
	}
	return sample
}
