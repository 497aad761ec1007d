package postgres

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/database"
	"kmaster/minion/kit/edit"
)

// objectType is a kind of object that has privileges.
type objectType struct {
	privileges []string
	code       string // for acldefault
	// from selects the objects, with the columns acl and owner.
	from, nameColumn string
}

const (
	groupType = "group"
	everyone  = "public"
)

var objectTypes = map[string]objectType{
	"table": {[]string{"SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "MAINTAIN"}, "r",
		"relacl AS acl, relowner AS owner FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p', 'v', 'm', 'f')", "relname"},
	"sequence": {[]string{"SELECT", "UPDATE", "USAGE"}, "s",
		"relacl AS acl, relowner AS owner FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'S'", "relname"},
	"function":   {[]string{"EXECUTE"}, "f", "proacl AS acl, proowner AS owner FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace WHERE prokind <> 'p'", ""},
	"schema":     {[]string{"USAGE", "CREATE"}, "n", "nspacl AS acl, nspowner AS owner FROM pg_namespace WHERE true", "nspname"},
	"language":   {[]string{"USAGE"}, "l", "lanacl AS acl, lanowner AS owner FROM pg_language WHERE true", "lanname"},
	"database":   {[]string{"CREATE", "CONNECT", "TEMPORARY"}, "d", "datacl AS acl, datdba AS owner FROM pg_database WHERE true", "datname"},
	"tablespace": {[]string{"CREATE"}, "t", "spcacl AS acl, spcowner AS owner FROM pg_tablespace WHERE true", "spcname"},
}

// access is the arguments that name an object, and privileges on it.
type access struct {
	Object     string   `arg:"object_name,required" doc:"The object, or ALL for the tables, sequences or functions of a schema. A function has its argument types, as in f(int)."`
	Type       string   `arg:"object_type,required" doc:"One of table, sequence, function, schema, language, database, tablespace and group."`
	Privileges []string `arg:"privileges" doc:"Such as SELECT, or ALL. A group has none."`
	Schema     string   `arg:"prepend" doc:"The schema of a table, sequence or function."`
}

func (a *access) kind() string { return strings.ToLower(a.Type) }

func (a *access) isInSchema() bool {
	return a.kind() == "table" || a.kind() == "sequence" || a.kind() == "function"
}

func (a *access) isEveryObject() bool { return a.isInSchema() && strings.EqualFold(a.Object, "ALL") }

// named returns the privileges in capitals.
func (a *access) named() (names []string) {
	for name := range strings.SplitSeq(strings.ToUpper(strings.Join(a.Privileges, ",")), ",") {
		switch name = strings.TrimSpace(name); name {
		case "":
		case "ALL PRIVILEGES":
			names = append(names, "ALL")
		case "TEMP":
			names = append(names, "TEMPORARY")
		default:
			names = append(names, name)
		}
	}
	return names
}

func (a *access) checkObject() error {
	if _, ok := objectTypes[a.kind()]; !ok && a.kind() != groupType {
		return arguments.Invalid("object_type", "want group or one of %s", strings.Join(slices.Sorted(maps.Keys(objectTypes)), ", "))
	}
	if a.kind() == "function" {
		return cmp.Or(edit.OneLine("object_name", a.Object), checkRequiredName("prepend", a.Schema))
	}
	return cmp.Or(checkRequiredName("object_name", a.Object), checkName("prepend", a.Schema))
}

func (a *access) check() error {
	if err := a.checkObject(); err != nil {
		return err
	}
	names, possible := a.named(), objectTypes[a.kind()].privileges
	if a.kind() == groupType && names != nil {
		return arguments.Invalid("privileges", "a group has no privileges to name")
	}
	if a.kind() != groupType && (names == nil || slices.ContainsFunc(names, func(name string) bool { return name != "ALL" && !slices.Contains(possible, name) })) {
		return arguments.Invalid("privileges", "a %s takes ALL, or some of %s", a.kind(), strings.Join(possible, ", "))
	}
	return nil
}

// objects returns a query for the objects, and the statements that must precede it.
func (a *access) objects() (preamble, query string) {
	t := objectTypes[a.kind()]
	query = "SELECT " + t.from
	if a.isInSchema() && a.kind() != "function" || a.isEveryObject() {
		query += " AND nspname = " + literal(a.Schema)
	}
	switch {
	case a.isEveryObject():
	case a.kind() == "function":
		preamble, query = a.findFunction(), query+" AND p.oid = :function"
	default:
		query += " AND " + t.nameColumn + " = " + literal(a.Object)
	}
	return preamble, query
}

// findFunction has the server read a function's signature, and sets psql's variable to its OID.
func (a *access) findFunction() string {
	reader := "to_regproc"
	if strings.Contains(a.Object, "(") {
		reader = "to_regprocedure"
	}
	return "SET search_path = " + identifier(a.Schema) + ", public;\nSELECT coalesce(pg_catalog." + reader + "(" + literal(a.Object) +
		")::pg_catalog.oid, 0) AS function \\gset\n"
}

// statement returns the SQL of a GRANT or REVOKE, from what stands before and after the object.
func (a *access) statement(before, after string) string {
	kind := strings.ToUpper(a.kind())
	switch {
	case a.isEveryObject():
		return before + " ON ALL " + kind + "S IN SCHEMA " + identifier(a.Schema) + after
	case a.kind() == "function":
		return a.findFunction() + ownCatalog + "SELECT " + literal(before+" ON FUNCTION ") + " || :function::regprocedure::text || " + literal(after) + " \\gexec\n"
	case a.isInSchema():
		return before + " ON " + kind + " " + identifier(a.Schema) + "." + identifier(a.Object) + after
	}
	return before + " ON " + kind + " " + identifier(a.Object) + after
}

// held says on how many of the objects a role has a privilege.
type held struct{ OnAny, OnAll, Grantable bool }

// holding has every privilege that the server knows for a type of object. It is empty if there is no such object.
type holding map[string]held

// grantsKey names the fact that predicts a holding.
type grantsKey struct {
	object       key
	schema, role string
}

func (a *access) key(s *server, role string) grantsKey {
	k := grantsKey{object: s.key(a.kind(), a.Object), role: role}
	if a.isInSchema() {
		k.schema = a.Schema
	}
	if a.isEveryObject() {
		k.object.name = ""
	} else if a.kind() == "database" || a.kind() == "tablespace" {
		k.object.database = ""
	}
	return k
}

// holding returns the privileges that were granted to the role itself, and not through a group.
func (a *access) holding(ctx context.Context, s *server, role string) (holding, error) {
	k := a.key(s, role)
	return database.Known(s.view, k, func() (holding, error) {
		for other := range host.AllFacts[grantsKey, holding](s.view) {
			overlaps := other.object.name == "" || k.object.name == ""
			if other.object.name = k.object.name; overlaps && other == k {
				return nil, database.Unsure("an earlier state changes the privileges of " + role + " in " + a.Schema)
			}
		}
		if owner, isNew := a.predictedOwner(s); isNew {
			first := holding{}
			for _, name := range objectTypes[a.kind()].privileges {
				has := role == owner || role == everyone && (name == "CONNECT" || name == "TEMPORARY")
				first[name] = held{OnAny: has, OnAll: has}
			}
			return first, nil
		}
		return a.askHolding(ctx, s, role)
	})
}

// predictedOwner returns the owner of an object that an earlier state of a dry run creates or alters, or "".
func (a *access) predictedOwner(s *server) (owner string, isNew bool) {
	if db, _ := host.Fact[*databaseInfo](s.view, s.sharedKey(a.kind(), a.Object)); db != nil {
		return db.Owner, db.template != ""
	}
	if t, _ := host.Fact[*tablespace](s.view, s.sharedKey(a.kind(), a.Object)); t != nil {
		return t.Owner, t.isNew
	}
	if n, _ := host.Fact[*schema](s.view, s.key(a.kind(), a.Object)); n != nil {
		return n.Owner, n.isNew
	}
	return "", false
}

func (a *access) askHolding(ctx context.Context, s *server, role string) (holding, error) {
	grantee := "(SELECT oid FROM pg_roles WHERE rolname = " + literal(role) + ")"
	if role == everyone {
		grantee = "0"
	}
	isRole := "g.grantee = " + grantee
	if owner, _ := a.predictedOwner(s); owner == role { // it takes over the former owner's privileges
		isRole = "(" + isRole + " OR g.grantee = o.owner)"
	} else if owner != "" {
		isRole += " AND g.grantee <> o.owner"
	}
	preamble, objects := a.objects()
	defaults := "acldefault('" + objectTypes[a.kind()].code + "', o.owner)"
	found, err := rows[struct {
		Name string
		held
	}](ctx, s, preamble, `SELECT p.privilege_type AS name, bool_or(h.has) AS onany, bool_and(h.has) AS onall, bool_and(h.grantable) AS grantable
		FROM (`+objects+`) o, aclexplode(`+defaults+`) p, LATERAL (
			SELECT count(*) > 0 AS has, coalesce(bool_or(g.is_grantable), false) AS grantable FROM aclexplode(coalesce(o.acl, `+defaults+`)) g
			WHERE g.privilege_type = p.privilege_type AND `+isRole+`) h GROUP BY 1`)
	all := holding{}
	for _, privilege := range found {
		all[privilege.Name] = privilege.held
	}
	return all, err
}

// where returns those of the state's privileges for which a test holds.
func (a *access) where(h holding, test func(held) bool) (names []string) {
	named := a.named()
	for _, name := range objectTypes[a.kind()].privileges {
		if now, exists := h[name]; (slices.Contains(named, name) || exists && slices.Contains(named, "ALL")) && len(h) > 0 && test(now) {
			names = append(names, name)
		}
	}
	return names
}
