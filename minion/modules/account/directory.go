package account

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kmaster/minion/kit/accounts"
	"kmaster/minion/kit/tool"
	"kmaster/minion/system/process"
)

// requireMember fails unless the user is in a group that only NSS knows. usermod takes such a group, and does nothing.
func (c *userChange) requireMember(ctx context.Context, group accounts.Group) error {
	if slices.Contains(group.Members, c.Name) {
		return nil
	}
	// A directory may hide a group's members, or have them by way of another group.
	if c.old != nil {
		result, err := tool.Query(ctx, c.env, process.Command{Argv: []string{"id", "-G", "--", c.Name}})
		if err != nil || slices.Contains(strings.Fields(result.Stdout), strconv.Itoa(group.GID)) {
			return err
		}
	}
	return fmt.Errorf("%s is not a member of %s, and cannot be made one here: that group is not in /etc/group. Add the user where the group is kept, such as in LDAP",
		c.Name, group.Name)
}
