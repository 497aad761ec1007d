package mysql

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/kit/database"
)

// privilege is one privilege in capitals, on a whole target or on one of its columns.
type privilege struct{ name, column string }

var (
	allPrivileges = privilege{name: "ALL PRIVILEGES"}
	grantOption   = privilege{name: "GRANT OPTION"}
	usage         = privilege{name: "USAGE"} // which every account has
)

func (p privilege) String() string {
	if p.column == "" {
		return p.name
	}
	return p.name + " (" + identifier(p.column) + ")"
}

func join(privileges []privilege) string {
	names := make([]string, len(privileges))
	for i, p := range privileges {
		names[i] = p.String()
	}
	return strings.Join(names, ", ")
}

// target is what privileges are on. An empty part stands for *. The database is a pattern if the table is empty.
type target struct{ database, table string }

func (t target) String() string {
	part := func(name string) string {
		if name == "" {
			return "*"
		}
		return identifier(name)
	}
	return part(t.database) + "." + part(t.table)
}

const (
	namePattern   = "(?:`(?:[^`]|``)+`|[\\w$\\x{80}-\\x{ffff}]+)"
	targetPattern = `(\*|` + namePattern + `)\.(\*|` + namePattern + `)`
	itemPattern   = `([\w ]+?)\s*(?:\(\s*(` + namePattern + `(?:\s*,\s*` + namePattern + `)*)\s*\))?`
	listPattern   = `(?:[\w ,]|\((?:` + namePattern + `|[, ])*\))+?`
)

var (
	anyName    = regexp.MustCompile(namePattern)
	sqlTarget  = regexp.MustCompile(`^` + targetPattern + `$`)
	firstItem  = regexp.MustCompile(`^\s*` + itemPattern + `\s*(?:,|$)`)
	shownGrant = regexp.MustCompile(`(?s)^GRANT (` + listPattern + `) ON ` + targetPattern + ` TO (.*)`)
	// anyQuoted finds the names and texts of a statement, in which words mean nothing.
	anyQuoted = regexp.MustCompile("`[^`]*`|'(?:[^'\\\\]|\\\\.)*'")
)

func unquote(name string) string {
	if name == "*" {
		return ""
	} else if name[0] != '`' {
		return name
	}
	return strings.ReplaceAll(name[1:len(name)-1], "``", "`")
}

// parsePrivileges reads a list such as "select (a, b), create view".
func parsePrivileges(list string) (privileges []privilege, err error) {
	for rest := list; strings.TrimSpace(rest) != ""; {
		item := firstItem.FindStringSubmatch(rest)
		if item == nil {
			return nil, errors.New("want privileges with commas between them, such as: select, insert")
		}
		rest = rest[len(item[0]):]
		name := strings.ToUpper(strings.Join(strings.Fields(item[1]), " "))
		if name == "ALL" {
			name = allPrivileges.name
		}
		if item[2] == "" {
			privileges = append(privileges, privilege{name: name})
		}
		for _, column := range anyName.FindAllString(item[2], -1) {
			privileges = append(privileges, privilege{name, strings.ToLower(unquote(column))})
		}
	}
	return privileges, nil
}

// held is the privileges on one target. An entry is false for one that a dry run takes out of ALL PRIVILEGES.
type held map[privilege]bool

func (h held) has(p privilege) bool {
	if p == allPrivileges {
		return h[p] && !slices.Contains(slices.Collect(maps.Values(h)), false)
	} else if has, listed := h[p]; listed || p == grantOption {
		return has
	}
	return p == usage || p.column != "" && h.has(privilege{name: p.name}) || p.column == "" && h[allPrivileges]
}

// listed returns the privileges in order, without the grant option.
func (h held) listed() (privileges []privilege) {
	for p, has := range h {
		if has && p != usage && p != grantOption {
			privileges = append(privileges, p)
		}
	}
	slices.SortFunc(privileges, func(a, b privilege) int { return strings.Compare(a.String(), b.String()) })
	return privileges
}

// grants is an account's own privileges. Those on routines, and those of its roles, are left out.
type grants map[target]held

func parseGrants(lines []string) grants {
	all := grants{}
	for _, line := range lines {
		parts := shownGrant.FindStringSubmatch(line)
		if parts == nil {
			continue
		}
		privileges, _ := parsePrivileges(parts[1]) // the pattern has checked its form
		if strings.Contains(anyQuoted.ReplaceAllString(parts[4], ""), " WITH GRANT OPTION") {
			privileges = append(privileges, grantOption)
		}
		on := target{unquote(parts[2]), unquote(parts[3])}
		if all[on] == nil {
			all[on] = held{}
		}
		for _, p := range privileges {
			all[on][p] = true
		}
	}
	return all
}

func (s *server) showGrants(ctx context.Context, name accountName) ([]string, error) {
	shown, err := s.rows(ctx, "SET SESSION sql_quote_show_create = 1;\nSHOW GRANTS FOR "+name.sql())
	return shown.first(), err
}

func (s *server) grants(ctx context.Context, name accountName) (grants, error) {
	return database.Known(s.view, s.key("grants", name.String()), func() (grants, error) {
		lines, err := s.showGrants(ctx, name)
		return parseGrants(lines), err
	})
}

// otherNames has the names that MariaDB shows for privileges that it also takes by another.
var otherNames = map[string]string{
	"REPLICATION CLIENT": "BINLOG MONITOR", "REPLICATION REPLICA": "REPLICATION SLAVE", "REPLICA MONITOR": "SLAVE MONITOR",
	"READ ONLY ADMIN": "READ_ONLY ADMIN", "REPLICATION REPLICA ADMIN": "REPLICATION SLAVE ADMIN",
}

// resolve gives privileges the names that the server shows. MySQL 8 shows no ALL PRIVILEGES on *.*, but each of them.
func (s *server) resolve(ctx context.Context, given []privilege, on target) (resolved []privilege, err error) {
	shown, err := s.rows(ctx, "SHOW PRIVILEGES")
	if err != nil {
		return nil, err
	}
	var known []privilege
	for _, name := range shown.first() {
		known = append(known, privilege{name: strings.ToUpper(name)})
	}
	knows := func(name string) bool { return slices.Contains(known, privilege{name: name}) }
	for _, p := range given {
		if knows(otherNames[p.name]) {
			p.name = otherNames[p.name]
		}
		switch {
		case p == allPrivileges && on == target{} && knows("ROLE_ADMIN"):
			resolved = append(resolved, slices.DeleteFunc(slices.Clone(known), func(k privilege) bool { return k == grantOption || k == usage || k.name == "PROXY" })...)
		case p == allPrivileges || knows(p.name):
			resolved = append(resolved, p)
		default:
			return nil, arguments.Invalid("grant", "the server has no privilege %s", p.name)
		}
	}
	return resolved, nil
}
