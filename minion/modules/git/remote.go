package git

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"

	"kmaster/internal/base/shellquote"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// access is the arguments that let git into a server.
type access struct {
	Identity  []string `arg:"identity" doc:"The absolute path on the node of an SSH private key, or a list of them."`
	HTTPSUser string   `arg:"https_user" doc:"The user for an https:// server, which is not stored in the checkout."`
	HTTPSPass string   `arg:"https_pass" doc:"That user's password."`
}

// variables hands the credentials to git through its environment, which other users cannot read.
func (a access) variables(env *state.Env, url string) ([]string, error) {
	var variables []string
	ssh := "ssh -o BatchMode=yes -o IdentitiesOnly=yes"
	for _, key := range a.Identity {
		if strings.Contains(key, "://") {
			return nil, arguments.Unsupported("identity", "a key at a URL is not supported; put it on the node with file.managed")
		}
		if _, err := files.Absolute("identity", key); err != nil {
			return nil, err
		}
		if _, err := env.Host.Stat(key); err != nil {
			return nil, &arguments.Error{Name: "identity", Err: err}
		}
		ssh += " -i " + shellquote.Quote(key)
		variables = []string{"GIT_SSH_COMMAND=" + ssh}
	}
	if a.HTTPSUser == "" && a.HTTPSPass == "" {
		return variables, nil
	}
	if !strings.HasPrefix(url, "https://") {
		return nil, arguments.Invalid("https_user", "a password is sent only to an https:// URL")
	}
	server, _, _ := strings.Cut(strings.TrimPrefix(withoutCredentials(url), "https://"), "/")
	return append(variables, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.https://"+server+"/.extraHeader",
		"GIT_CONFIG_VALUE_0=Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte(a.HTTPSUser+":"+a.HTTPSPass))), nil
}

// refs maps the full names of references to their objects. An annotated tag's commit is under its name plus ^{}.
type refs map[string]string

func parseRefs(listing string) refs {
	parsed := refs{}
	for line := range strings.Lines(listing) {
		if fields := strings.Fields(line); len(fields) == 2 {
			parsed[fields[1]] = fields[0]
		}
	}
	return parsed
}

// revision is what rev stands for on the server.
type revision struct {
	commit      string // abbreviated, if rev is
	branch, tag string
	advertised  bool // otherwise the server may not have it
	all         refs
}

var commitForm = regexp.MustCompile(`^[0-9a-fA-F]{4,64}$`)

// list asks a server for its branches and tags.
func (c client) list(ctx context.Context, url string) (refs, error) {
	listing, _, err := c.ask(ctx, "ls-remote", "--", url, "HEAD", "refs/heads/*", "refs/tags/*")
	return parseRefs(listing), err
}

func (c client) resolve(ctx context.Context, url, rev string) (revision, error) {
	all, err := c.list(ctx, url)
	if err != nil {
		return revision{}, err
	}
	want := revision{advertised: true, all: all}
	switch tag := "refs/tags/" + rev; {
	case rev == "HEAD" && all[rev] != "":
		want.commit = all[rev]
	case all["refs/heads/"+rev] != "":
		want.commit, want.branch = all["refs/heads/"+rev], rev
	case all[tag] != "":
		want.commit, want.tag = cmp.Or(all[tag+"^{}"], all[tag]), rev
	case commitForm.MatchString(rev):
		want.commit, want.advertised = strings.ToLower(rev), false
		for _, commit := range all {
			if strings.HasPrefix(commit, want.commit) {
				want.commit, want.advertised = commit, true
			}
		}
	default:
		return want, fmt.Errorf("%s has no branch or tag %s", withoutCredentials(url), rev)
	}
	return want, nil
}

// refName refuses what git would take for an option, or for an expression such as main~1.
func refName(argument, name string) error {
	if strings.ContainsAny(name, " \t~^:?*[\\") || strings.Contains(name, "..") || strings.Contains(name, "@{") {
		return arguments.Invalid(argument, "%q is not a name that git allows", name)
	}
	return edit.Operand(argument, name)
}
