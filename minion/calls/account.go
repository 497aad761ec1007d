package calls

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/system/process"
)

func (n *Node) accountFunctions() map[string]function {
	return map[string]function{
		"user.info":  onName("name", n.userInfo),
		"group.info": onName("name", n.groupInfo),
		"user.list_users": onNothing(func(ctx context.Context) (value.Value, error) {
			names, err := n.namesIn(ctx, "passwd", func([]string) bool { return true })
			return value.Strings(names), err
		}),
		"user.list_groups":   onName("name", n.listGroups),
		"user.primary_group": onName("name", n.primaryGroup),
	}
}

func (n *Node) listGroups(ctx context.Context, name string) (value.Value, error) {
	info, err := n.userInfo(ctx, name)
	if err != nil {
		return nil, err
	}
	if groups, exists := info.(*value.Dict).Lookup("groups"); exists {
		return groups, nil
	}
	return value.NewList(), nil
}

func (n *Node) primaryGroup(ctx context.Context, name string) (value.Value, error) {
	user, err := accounts.LookupUser(ctx, n.host.View(), name)
	if err != nil {
		return nil, err
	}
	group, err := accounts.LookupGroup(ctx, n.host.View(), value.Str(user.GID))
	return group.Name, err
}

func (n *Node) userInfo(ctx context.Context, name string) (value.Value, error) {
	user, err := accounts.LookupUser(ctx, n.host.View(), name)
	if host.IsMissing(err) || (err == nil && user.Name != name) {
		return value.NewDict(), nil
	} else if err != nil {
		return nil, err
	}
	groups, err := n.namesIn(ctx, "group", func(fields []string) bool {
		return fields[2] == value.Str(user.GID) || slices.Contains(strings.Split(fields[3], ","), name)
	})
	gecos := append(strings.SplitN(user.Gecos, ",", 5), "", "", "", "")
	return value.NewDict(
		"gid", user.GID, "groups", value.Strings(groups), "home", user.Home, "name", name, "passwd", "x", "shell", user.Shell, "uid", user.UID,
		"fullname", gecos[0], "roomnumber", gecos[1], "workphone", gecos[2], "homephone", gecos[3], "other", gecos[4],
	), err
}

func (n *Node) groupInfo(ctx context.Context, name string) (value.Value, error) {
	group, err := accounts.LookupGroup(ctx, n.host.View(), name)
	if host.IsMissing(err) || (err == nil && group.Name != name) {
		return value.NewDict(), nil
	}
	return value.NewDict("name", name, "passwd", "x", "gid", group.GID, "members", value.Strings(group.Members)), err
}

// namesIn returns the sorted names of the wanted entries of the passwd or group database, directory services included.
func (n *Node) namesIn(ctx context.Context, database string, wanted func(fields []string) bool) ([]string, error) {
	type listingKey string
	view, file := n.host.View(), "/etc/"+database
	text, err := host.Memo(view, listingKey(database), func() (string, error) {
		if view.Pending(file) { // getent reads the disk
			if err := n.host.Flush(); err != nil {
				return "", err
			}
		}
		if view.Staged() || view.Pending(file) {
			return view.ReadFile(file)
		}
		result, err := view.Query(ctx, process.Command{Argv: []string{"getent", database}})
		if err != nil {
			return "", err
		}
		return result.Whole("getent")
	})
	if err != nil && !host.IsMissing(err) {
		return nil, err
	}
	var names []string
	for line := range strings.Lines(text) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), ":"); len(fields) >= 4 && wanted(fields) {
			names = append(names, fields[0])
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
