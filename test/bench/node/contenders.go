package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"kmaster/test/bench/internal/workload"
)

// place is a contender's folder.
type place string

func (p place) join(name string) string { return filepath.Join(string(p), name) }

// out is where the files land.
func (p place) out() string { return p.join("out") }

// memory is where a contender keeps what it knows of earlier runs.
func (p place) memory() string { return p.join("memory") }

// contender is a program that can produce the workload.
type contender struct {
	name, program string
	slow          bool // one turn takes so long that it gets no more than maxSlowTurns
	// prepare writes the workload in the contender's language, and returns its arguments.
	prepare func(workload.Files, place) ([]string, error)
	// wake readies an empty memory folder, and returns environment variables. It may be nil.
	wake func(place) ([]string, error)
}

func kminion(program string) contender {
	return contender{name: "kminion", program: program, prepare: func(w workload.Files, p place) ([]string, error) {
		return []string{"apply", "bench", "--states", p.join("states"), "--data-dir", p.memory()}, w.WriteStates(p.join("states"), p.out())
	}}
}

func floor(self string) contender {
	return contender{name: "I/O floor", program: self, prepare: func(w workload.Files, p place) ([]string, error) {
		return []string{"floor", p.join("src"), p.out()}, w.WriteAll(p.join("src"), workload.File.Expected)
	}}
}

func salt() contender {
	return contender{name: "Salt", program: "salt-call", slow: true, prepare: func(w workload.Files, p place) ([]string, error) {
		config := fmt.Sprintf("id: bench\nfile_client: local\nroot_dir: %s\nfile_roots: {base: [%s]}\npillar_roots: {base: []}\n"+
			"enable_fqdns_grains: false\nmetadata_server_grains: false\n", p.memory(), p.join("states"))
		return []string{"--config-dir", string(p), "--retcode-passthrough", "state.apply", "bench"},
			errors.Join(workload.Write(p.join("minion"), config), w.WriteStates(p.join("states"), p.out()))
	}}
}

func cfengine() contender {
	return contender{
		name: "CFEngine", program: "cf-agent",
		prepare: func(w workload.Files, p place) ([]string, error) {
			return []string{"-K", "-f", p.join("site.cf")}, writePromises(w, p)
		},
		wake: func(p place) ([]string, error) {
			checker, err := exec.LookPath("cf-promises")
			if err != nil {
				return nil, err
			}
			return []string{"CFENGINE_TEST_OVERRIDE_WORKDIR=" + p.memory()}, errors.Join(
				os.Mkdir(p.join("memory/inputs"), 0o700), os.Mkdir(p.join("memory/bin"), 0o700),
				os.Symlink(checker, p.join("memory/bin/cf-promises")))
		},
	}
}

const promiseBodies = `body edit_defaults nb { edit_backup => "false"; }
body perms m(x) { mode => "$(x)"; rxdirs => "false"; }
body copy_from cp(x) { source => "$(x)"; compare => "digest"; copy_backup => "false"; }
`

// writePromises writes CFEngine's policy. It compares content, as the others do, and keeps no backups.
func writePromises(w workload.Files, p place) error {
	var names []string
	var bundles strings.Builder
	for folder := range workload.Folders {
		previous := workload.FolderName(folder)
		names = append(names, `"`+previous+`"`)
		fmt.Fprintf(&bundles, "bundle agent %s {\n files:\n", previous)
		fmt.Fprintf(&bundles, `  "%s/%s/." create => "true", perms => m("755"), handle => "%[2]s";`+"\n", p.out(), previous)
		for f := range w.In(folder) {
			source := p.join("src/" + f.Path())
			content := fmt.Sprintf(`copy_from => cp("%s")`, source)
			if f.IsTemplate() {
				content = fmt.Sprintf(`create => "true", edit_defaults => nb, template_method => "mustache", `+
					`edit_template => "%s", template_data => parsejson('%s')`, source, f.Context())
			}
			fmt.Fprintf(&bundles, `  "%s/%s" %s, perms => m("644"), handle => "%s", depends_on => {"%s"};`+"\n",
				p.out(), f.Path(), content, f.Stem(), previous)
			previous = f.Stem()
		}
		bundles.WriteString("}\n")
	}
	control := "body common control { bundlesequence => {" + strings.Join(names, ",") + "}; }\n"
	return errors.Join(workload.Write(p.join("site.cf"), control+promiseBodies+bundles.String()),
		w.WriteAll(p.join("src"), func(f workload.File) string { return f.Source("{{{%s}}}") }))
}
