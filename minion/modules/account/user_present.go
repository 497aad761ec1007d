package account

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/state"
)

type userPresent struct {
	Name           string   `arg:"name,required" doc:"The user."`
	UID            *int     `arg:"uid" doc:"Its number; by default the system picks one."`
	GID            string   `arg:"gid" doc:"Its primary group, by name or number."`
	UserGroup      *bool    `arg:"usergroup" doc:"Whether the primary group is one with the user's name; by default the system decides."`
	AllowUIDChange bool     `arg:"allow_uid_change" doc:"Allow changing the uid of a user that exists."`
	AllowGIDChange bool     `arg:"allow_gid_change" doc:"Allow changing the primary group of a user that exists."`
	Unique         bool     `arg:"unique" doc:"Refuse a uid that another user has."`
	System         bool     `arg:"system" doc:"Pick a new user's number from the range for system accounts."`
	NoLogInit      bool     `arg:"nologinit" doc:"Leave a new user out of the lastlog and faillog files."`
	Groups         []string `arg:"groups" doc:"Its other groups, which must exist."`
	OptionalGroups []string `arg:"optional_groups" doc:"Further groups, of which those that do not exist are passed over."`
	RemoveGroups   bool     `arg:"remove_groups" doc:"If groups are given, take the user out of all others."`
	Home           string   `arg:"home" doc:"Its home folder; files are not moved when this changes."`
	CreateHome     bool     `arg:"createhome" doc:"Create the home folder if it is missing."`
	Shell          string   `arg:"shell" doc:"Its login shell."`
	FullName       *string  `arg:"fullname" doc:"The person's name."`
	RoomNumber     *string  `arg:"roomnumber" doc:"The person's room."`
	WorkPhone      *string  `arg:"workphone" doc:"The person's phone at work."`
	HomePhone      *string  `arg:"homephone" doc:"The person's phone at home."`
	Other          *string  `arg:"other" doc:"Any other remark in the GECOS field."`
	credentials
}

// userChange is the plan of one user.present.
type userChange struct {
	*userPresent
	*work
	env      *state.Env
	old      *accounts.User // nil for a new user
	now      accounts.User
	flags    []string // of useradd or usermod
	ownGroup bool     // useradd creates the primary group
}

func (u *userPresent) check() error {
	problems := []error{
		checkNames("name", u.Name), checkID("uid", u.UID),
		checkGroups("groups", u.Groups), checkGroups("optional_groups", u.OptionalGroups),
	}
	for _, argument := range [][2]string{{"home", u.Home}, {"shell", u.Shell}} {
		if text := argument[1]; text != "" && (!path.IsAbs(text) || strings.ContainsAny(text, ":\n\r\x00")) {
			problems = append(problems, arguments.Invalid(argument[0], "%q is not an absolute path without a colon", text))
		}
	}
	return errors.Join(problems...)
}

func (u *userPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if err := u.check(); err != nil {
		return state.Plan{}, err
	}
	view := env.Host.View
	old, err := found(accounts.LookupUser(ctx, view, u.Name))
	if err != nil {
		return state.Plan{}, err
	}
	groups, err := listAll(ctx, view, "group", accounts.LookupGroup)
	if err != nil {
		return state.Plan{}, err
	}
	c := &userChange{userPresent: u, work: newWork(), env: env, old: old}
	c.now = *cmp.Or(old, &accounts.User{Name: u.Name, UID: accounts.Unassigned, GID: accounts.Unassigned, Home: "/home/" + u.Name})
	if err := errors.Join(c.planUID(ctx), c.planGID(ctx), c.planDetails()); err != nil {
		return state.Plan{}, err
	}
	memberOf, err := c.planGroups(ctx, groups)
	if err != nil {
		return state.Plan{}, err
	}
	c.planCommand()
	secret, err := u.planShadow(view, c.work, u.Name, old == nil)
	if err != nil {
		return state.Plan{}, err
	}
	if u.Expire != nil && *u.Expire == 0 {
		env.Note("An expire of 0 changes nothing; 1 expires the account, and -1 is never")
	}
	c.propose(env, func(facts host.Facts) {
		predictUser(facts, old, &c.now)
		predictMembership(facts, groups, u.Name, memberOf)
		if c.ownGroup {
			predictGroup(facts, nil, &accounts.Group{Name: u.Name, GID: accounts.Unassigned})
		}
		if secret != nil {
			facts.Assume(shadowKey(u.Name), *secret)
		}
	})
	err = c.planHome()
	return c.plan(env, "user "+u.Name, old != nil), err
}

// set records one attribute that differs.
func (c *userChange) set(key string, shown any, flags ...string) {
	c.changes[key], c.flags = shown, append(c.flags, flags...)
}

func (c *userChange) planUID(ctx context.Context) error {
	if c.UID == nil || *c.UID == c.now.UID {
		return nil
	}
	other, err := found(accounts.LookupUser(ctx, c.env.Host.View, strconv.Itoa(*c.UID)))
	switch {
	case err != nil:
		return err
	case c.old != nil && !c.AllowUIDChange:
		return arguments.Invalid("uid", "%s has the uid %d; set allow_uid_change: True to change it", c.Name, c.old.UID)
	case other != nil && c.Unique:
		return arguments.Invalid("uid", "%d belongs to the user %s", *c.UID, other.Name)
	case other != nil:
		c.flags = append(c.flags, "--non-unique")
	}
	c.now.UID = *c.UID
	c.set("uid", *c.UID, "--uid="+strconv.Itoa(*c.UID))
	return nil
}

func (c *userChange) planGID(ctx context.Context) error {
	name := c.GID
	if name == "" {
		var err error
		name, err = c.defaultGroup(ctx)
		if name == "" || err != nil {
			return err
		}
	}
	group, err := accounts.LookupGroup(ctx, c.env.Host.View, name)
	switch {
	case err != nil:
		return err
	case c.old != nil && group.GID == c.old.GID:
		return nil
	case c.old != nil && !c.AllowGIDChange:
		return arguments.Invalid("gid", "%s has the gid %d; set allow_gid_change: True to change it", c.Name, c.old.GID)
	}
	c.now.GID = group.GID
	c.set("gid", group.Name, "--gid="+group.Name)
	return nil
}

// defaultGroup returns the user's namesake group if that exists and is to be the primary one.
func (c *userChange) defaultGroup(ctx context.Context) (string, error) {
	setting, err := loginDefault(c.env.Host.View, "USERGROUPS_ENAB")
	if err != nil {
		return "", err
	}
	wanted := *cmp.Or(c.UserGroup, new(c.old == nil && strings.EqualFold(setting, "yes")))
	namesake, err := found(accounts.LookupGroup(ctx, c.env.Host.View, c.Name))
	switch {
	case wanted && namesake != nil:
		return c.Name, err
	case c.old == nil && wanted:
		c.flags, c.ownGroup = append(c.flags, "--user-group"), true
	case c.old == nil:
		c.flags = append(c.flags, "--no-user-group")
	}
	return "", err
}

func (c *userChange) planDetails() error {
	if c.Home != "" && (c.old == nil || path.Clean(c.Home) != path.Clean(c.now.Home)) {
		c.now.Home = c.Home
		c.set("home", c.Home, "-d", c.Home)
	}
	if c.Shell != "" && c.Shell != c.now.Shell {
		c.now.Shell = c.Shell
		c.set("shell", c.Shell, "--shell="+c.Shell)
	}
	keys := []string{"fullname", "roomnumber", "workphone", "homephone", "other"}
	fields, changed := make([]string, len(keys)), false
	copy(fields, strings.SplitN(c.now.Gecos, ",", len(keys)))
	for i, wanted := range []*string{c.FullName, c.RoomNumber, c.WorkPhone, c.HomePhone, c.Other} {
		if wanted == nil || *wanted == fields[i] {
			continue
		}
		if strings.ContainsAny(*wanted, ":\n\r\x00") || (keys[i] != "other" && strings.Contains(*wanted, ",")) {
			return arguments.Invalid(keys[i], "the passwd file cannot hold a comma, a colon or a line break here")
		}
		fields[i], c.changes[keys[i]], changed = *wanted, *wanted, true
	}
	if changed {
		c.now.Gecos = strings.TrimRight(strings.Join(fields, ","), ",")
		c.flags = append(c.flags, "--comment", c.now.Gecos)
	}
	return nil
}

// planGroups returns the groups that will list the user. As in Salt, the primary group counts on neither side.
func (c *userChange) planGroups(ctx context.Context, all []accounts.Group) ([]string, error) {
	var current, wanted []string
	isPrimary := func(group accounts.Group) bool {
		return (group.GID == c.now.GID && group.GID != accounts.Unassigned) || group.Name == c.changes["gid"]
	}
	for _, group := range all {
		if slices.Contains(group.Members, c.Name) {
			current = append(current, group.Name)
			if isPrimary(group) || group.Name == c.Name || !c.RemoveGroups || (c.Groups == nil && len(c.OptionalGroups) == 0) {
				wanted = append(wanted, group.Name)
			}
		}
	}
	for i, name := range slices.Concat(c.Groups, c.OptionalGroups) {
		group, err := accounts.LookupGroup(ctx, c.env.Host.View, name)
		switch {
		case host.IsMissing(err) && (i >= len(c.Groups) || (c.ownGroup && name == c.Name)):
		case err != nil:
			return nil, err
		case isPrimary(group):
		case slices.ContainsFunc(all, func(local accounts.Group) bool { return local.Name == group.Name }):
			wanted = append(wanted, name)
		default:
			if err := c.requireMember(ctx, group); err != nil {
				return nil, err
			}
		}
	}
	wanted = asSet(wanted)
	if !slices.Equal(wanted, asSet(current)) {
		c.set("groups", wanted, "--groups", strings.Join(wanted, ","))
	}
	return wanted, nil
}

func (c *userChange) planCommand() {
	if c.old != nil {
		if len(c.flags) > 0 {
			c.run(c.Name, append([]string{"usermod"}, c.flags...)...)
		}
		return
	}
	argv := []string{"useradd", "--no-create-home"}
	if c.CreateHome && c.now.Home != noHome {
		argv[1] = "--create-home"
	}
	if c.System {
		argv = append(argv, "--system")
	}
	if c.NoLogInit {
		argv = append(argv, "--no-log-init")
	}
	c.changes["name"] = c.Name
	c.run(c.Name, append(argv, c.flags...)...)
}
