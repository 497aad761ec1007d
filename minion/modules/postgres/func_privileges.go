package postgres

import (
	"cmp"
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type privilegesListFunc struct {
	Name   string `arg:"name,required"`
	Type   string `arg:"object_type,required"`
	Schema string `arg:"prepend"`
	caller
}

func (f *privilegesListFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	a := access{Object: f.Name, Type: f.Type, Schema: f.Schema}
	s, err := f.open(env)
	if err = cmp.Or(a.checkObject(), err); err != nil {
		return nil, err
	}
	if a.kind() == groupType {
		return listing{isJSON: true, query: `SELECT pg_get_userbyid(member) AS key, to_json(bool_or(admin_option)) AS value FROM pg_auth_members
			WHERE pg_get_userbyid(roleid) = ` + literal(f.Name) + " GROUP BY member"}.read(ctx, s, nil)
	}
	preamble, objects := a.objects()
	granted, err := rows[struct {
		Role, Privilege string
		Grantable       bool
	}](ctx, s, preamble, `SELECT CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END AS role, privilege_type AS privilege,
		bool_or(is_grantable) AS grantable FROM (`+objects+`) o, aclexplode(coalesce(acl, acldefault('`+objectTypes[a.kind()].code+`', owner)))
		GROUP BY 1, 2 ORDER BY 1, 2`)
	roles := value.NewDict()
	for _, g := range granted {
		own, seen := roles.Get(g.Role).(*value.Dict)
		if !seen {
			own = value.NewDict()
			roles.Set(g.Role, own)
		}
		own.Set(g.Privilege, g.Grantable)
	}
	return roles, err
}

type hasPrivilegesFunc struct {
	Name        string `arg:"name,required"`
	GrantOption bool   `arg:"grant_option"`
	access
	caller
}

func (f *hasPrivilegesFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	s, err := f.open(env)
	if err = cmp.Or(f.check(), err); err != nil {
		return nil, err
	}
	if f.kind() == groupType {
		member, err := s.role(ctx, f.Name)
		admin, isIn := cmp.Or(member, &role{}).Groups[f.Object]
		return isIn && (admin || !f.GrantOption), err
	}
	h, err := f.holding(ctx, s, f.Name)
	return len(h) > 0 && f.where(h, func(now held) bool { return !now.OnAll || f.GrantOption && !now.Grantable }) == nil, err
}
