package account

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/base/sets"
	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
)

// createdKey is the key of the fact that lists the names a dry run would have added to a database.
type createdKey string

// found turns a lookup's "does not exist" into nil.
func found[T any](entry T, err error) (*T, error) {
	if host.IsMissing(err) {
		return nil, nil
	}
	return &entry, err
}

// listAll returns the entries of /etc/passwd or /etc/group as the states so far leave them.
func listAll[T any](
	ctx context.Context, view host.View, database string, lookup func(context.Context, host.View, string) (T, error),
) ([]T, error) {
	text, err := view.ReadFile("/etc/" + database)
	if err != nil {
		return nil, err
	}
	created, _ := host.Fact[[]string](view, createdKey(database))
	names := slices.Clone(created)
	for line := range strings.Lines(text) {
		if name, _, _ := strings.Cut(line, ":"); validName.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	var entries []T
	for _, name := range slices.Compact(names) {
		entry, err := found(lookup(ctx, view, name))
		if err != nil {
			return nil, err
		} else if entry != nil {
			entries = append(entries, *entry)
		}
	}
	return entries, nil
}

func noteCreated(facts host.Facts, database, name string) {
	created, _ := facts[createdKey(database)].([]string)
	facts.Assume(createdKey(database), append(created, name))
}

// predictUser records a user's change under its name and its number. Either side may be nil.
func predictUser(facts host.Facts, old, now *accounts.User) {
	if old != nil {
		accounts.AssumeUser(facts, old.Name, nil)
		accounts.AssumeUser(facts, strconv.Itoa(old.UID), nil)
	}
	if now != nil {
		accounts.AssumeUser(facts, now.Name, now)
		accounts.AssumeUser(facts, strconv.Itoa(now.UID), now)
		noteCreated(facts, "passwd", now.Name)
	}
}

// predictGroup is predictUser for a group.
func predictGroup(facts host.Facts, old, now *accounts.Group) {
	if old != nil {
		accounts.AssumeGroup(facts, old.Name, nil)
		accounts.AssumeGroup(facts, strconv.Itoa(old.GID), nil)
	}
	if now != nil {
		accounts.AssumeGroup(facts, now.Name, now)
		accounts.AssumeGroup(facts, strconv.Itoa(now.GID), now)
		noteCreated(facts, "group", now.Name)
	}
}

// predictMembership records that a user is a member of exactly the named ones among the groups.
func predictMembership(facts host.Facts, groups []accounts.Group, user string, memberOf []string) {
	for _, group := range groups {
		if wanted := slices.Contains(memberOf, group.Name); wanted != slices.Contains(group.Members, user) {
			group.Members = sets.Without(group.Members, user)
			if wanted {
				group.Members = append(group.Members, user)
			}
			predictGroup(facts, nil, &group)
		}
	}
}

// asSet returns the names in order, once each. The result is never nil.
func asSet(lists ...[]string) []string {
	all := append([]string{}, slices.Concat(lists...)...)
	slices.Sort(all)
	return slices.Compact(all)
}

// primaryOf returns the users whose primary group this is.
func primaryOf(ctx context.Context, view host.View, group accounts.Group) ([]string, error) {
	users, err := listAll(ctx, view, "passwd", accounts.LookupUser)
	var names []string
	for _, user := range users {
		if user.GID == group.GID && group.GID != accounts.Unassigned {
			names = append(names, user.Name)
		}
	}
	return names, err
}
