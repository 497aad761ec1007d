// Package accounts looks up users and groups as the states so far leave them.
package accounts

import (
	"context"
	"errors"
	"os/exec"
	"strconv"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// User is a line of the passwd database.
type User struct {
	Name               string
	UID, GID           int
	Gecos, Home, Shell string
}

// Group is a line of the group database.
type Group struct {
	Name    string
	GID     int
	Members []string
}

// Unassigned stands in a dry run for an ID that the system has yet to choose. No file has it.
const Unassigned = -2

type (
	userKey     string
	groupKey    string
	databaseKey string
)

// AssumeUser predicts a user, or with nil its absence.
func AssumeUser(facts host.Facts, name string, user *User) { facts.Assume(userKey(name), user) }

// AssumeGroup predicts a group, or with nil its absence.
func AssumeGroup(facts host.Facts, name string, group *Group) { facts.Assume(groupKey(name), group) }

// IsPredicted reports whether a dry run has left out a change to the user.
func IsPredicted(view host.View, name string) bool {
	_, assumed := host.Fact[*User](view, userKey(name))
	return assumed
}

// LookupUser finds a user by name or number. If there is none, host.IsMissing holds for the error.
func LookupUser(ctx context.Context, view host.View, name string) (User, error) {
	if user, assumed := host.Fact[*User](view, userKey(name)); assumed {
		if user == nil {
			return User{}, state.Missing("the user %s does not exist", name)
		}
		return *user, nil
	}
	fields, err := lookup(ctx, view, "passwd", name)
	if err != nil {
		return User{}, err
	}
	if len(fields) < 7 {
		return User{}, state.Missing("the user %s does not exist", name)
	}
	uid, uidErr := strconv.Atoi(fields[2])
	gid, gidErr := strconv.Atoi(fields[3])
	return User{fields[0], uid, gid, fields[4], fields[5], fields[6]}, errors.Join(uidErr, gidErr)
}

// LookupGroup finds a group by name or number. If there is none, host.IsMissing holds for the error.
func LookupGroup(ctx context.Context, view host.View, name string) (Group, error) {
	if group, assumed := host.Fact[*Group](view, groupKey(name)); assumed {
		if group == nil {
			return Group{}, state.Missing("the group %s does not exist", name)
		}
		return *group, nil
	}
	fields, err := lookup(ctx, view, "group", name)
	if err != nil {
		return Group{}, err
	}
	if len(fields) < 4 {
		return Group{}, state.Missing("the group %s does not exist", name)
	}
	gid, err := strconv.Atoi(fields[2])
	return Group{fields[0], gid, strings.FieldsFunc(fields[3], func(r rune) bool { return r == ',' })}, err
}

// lookup returns the fields of an entry, or nil. It asks getent only for what the local file lacks.
func lookup(ctx context.Context, view host.View, database, name string) ([]string, error) {
	entries, err := host.Cached(view, databaseKey(database), func() (map[string][]string, error) {
		return readDatabase(view, database)
	})
	if fields, ok := entries[name]; ok || err != nil || view.Staged() {
		return fields, err
	}
	result, err := view.Query(ctx, process.Command{Argv: []string{"getent", database, "--", name}})
	if err != nil && !errors.Is(err, exec.ErrNotFound) {
		return nil, err
	}
	entries[name] = strings.Split(strings.TrimSpace(result.Stdout), ":")
	return entries[name], nil
}

// readDatabase indexes a file's entries by name and by number; the first of each wins.
func readDatabase(view host.View, database string) (map[string][]string, error) {
	text, err := view.ReadFile("/etc/" + database)
	if err != nil && !host.IsMissing(err) {
		return nil, err
	}
	entries := map[string][]string{}
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), ":")
		if len(fields) < 4 {
			continue
		}
		for _, key := range []string{fields[0], fields[2]} {
			if entries[key] == nil {
				entries[key] = fields
			}
		}
	}
	return entries, nil
}
