package pip

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/kit/shell"
)

// shared is the arguments of pip install that both states have under the same names.
type shared struct {
	Requirements   commaList         `arg:"requirements" doc:"Requirements files: paths, or salt:// URLs."`
	IndexURL       string            `arg:"index_url" doc:"The package index."`
	ExtraIndexURL  []string          `arg:"extra_index_url" doc:"Further indexes."`
	NoIndex        bool              `arg:"no_index" doc:"Use no index, only find_links."`
	FindLinks      commaList         `arg:"find_links" doc:"Folders or pages with archives."`
	TrustedHost    []string          `arg:"trusted_host" doc:"Hosts to use without valid HTTPS."`
	Cert           string            `arg:"cert" doc:"The path of a CA bundle."`
	Proxy          value.Value       `arg:"proxy" doc:"A proxy, as [user:password@]host:port."`
	Timeout        int               `arg:"timeout" doc:"Seconds to wait for each answer of a server."`
	PreReleases    bool              `arg:"pre_releases" doc:"Also take pre-releases."`
	NoDependencies bool              `arg:"no_deps" doc:"Install no dependencies."`
	NoBinary       commaList         `arg:"no_binary" doc:"Packages to build from source, or :all:."`
	Log            string            `arg:"log" doc:"A file for pip's log."`
	Variables      shell.Environment `arg:"env_vars" doc:"Variables for pip and the builds that it runs."`
	ExtraArguments extraArguments    `arg:"extra_args" doc:"Further arguments of pip install: words, or mappings of an option to its value."`
}

// extraArguments is the words of a command line.
type extraArguments []string

// UnmarshalValue implements arguments.Unmarshaler.
func (e *extraArguments) UnmarshalValue(v value.Value) error {
	for _, item := range arguments.OneOrMany(v) {
		words := []value.Value{item}
		if options, isMapping := item.(*value.Dict); isMapping {
			words = nil
			for option, given := range options.All() {
				words = append(words, option, given)
			}
		}
		for _, word := range words {
			text, err := arguments.Scalar(word)
			if err != nil {
				return errors.New("want words, or mappings of an option to one value")
			}
			*e = append(*e, text)
		}
	}
	return nil
}

// valueOf returns what follows one of an option's names.
func (e extraArguments) valueOf(names ...string) string {
	for i, word := range e {
		if name, given, joined := strings.Cut(word, "="); joined && slices.Contains(names, name) {
			return given
		} else if slices.Contains(names, word) && i+1 < len(e) {
			return e[i+1]
		}
	}
	return ""
}

// commandLine gathers pip's options.
type commandLine []string

func (c *commandLine) flag(name string, on bool) {
	if on {
		*c = append(*c, name)
	}
}

func (c *commandLine) option(name string, values ...string) {
	for _, text := range values {
		if text != "" {
			*c = append(*c, name+"="+text)
		}
	}
}

// configure gives an installation its options. What may hold a password goes into the environment, which other users cannot see.
func (s *shared) configure(n *installation, own commandLine, existsAction string) error {
	switch {
	case s.NoIndex && (s.IndexURL != "" || len(s.ExtraIndexURL) > 0):
		return arguments.Invalid("no_index", "it cannot be used with index_url or extra_index_url")
	case !slices.Contains([]string{"", "s", "i", "w", "b"}, strings.ToLower(existsAction)):
		return arguments.Invalid("exists_action", "want s, i, w or b")
	}
	own.flag("--no-index", s.NoIndex)
	own.flag("--pre", s.PreReleases)
	own.flag("--no-deps", s.NoDependencies)
	own.option("--find-links", s.FindLinks...)
	own.option("--trusted-host", s.TrustedHost...)
	own.option("--cert", s.Cert)
	own.option("--no-binary", strings.Join(s.NoBinary, ","))
	own.option("--log", s.Log)
	own.option("--exists-action", strings.ToLower(existsAction))
	n.options = slices.Concat([]string(own), []string(s.ExtraArguments))
	n.noDependencies = slices.Contains(n.options, "--no-deps")
	var variables commandLine
	variables.option("PIP_INDEX_URL", s.IndexURL)
	variables.option("PIP_EXTRA_INDEX_URL", strings.Join(s.ExtraIndexURL, " "))
	n.pip.Env = slices.Concat(n.pip.Env, []string(variables), network(s.Proxy, s.Timeout))
	return nil
}

func network(proxy value.Value, timeout int) []string {
	var variables commandLine
	if value.Truth(proxy) {
		address := value.Str(proxy)
		if !strings.Contains(address, "://") { // so that an error which quotes it is known for a URL
			address = "http://" + address
		}
		variables.option("PIP_PROXY", address)
	}
	if timeout > 0 {
		variables.option("PIP_TIMEOUT", strconv.Itoa(timeout))
	}
	return variables
}
