package process

import (
	"context"
	"errors"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// identity is who a command runs as. The zero value is the minion's own.
type identity struct {
	credential *syscall.Credential
	account    *user.User
}

func (who identity) env() []string {
	if who.account == nil {
		return nil
	}
	return []string{"HOME=" + who.account.HomeDir, "USER=" + who.account.Username, "LOGNAME=" + who.account.Username}
}

func (who identity) home() string {
	if who.account != nil {
		return who.account.HomeDir
	}
	if own, err := user.Current(); err == nil && own.HomeDir != "" {
		return own.HomeDir
	}
	return "/"
}

func lookupIdentity(ctx context.Context, userName, groupName string) (identity, error) {
	who := identity{}
	credential := &syscall.Credential{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid()), NoSetGroups: true}
	if userName != "" {
		account, groups, err := lookupUser(ctx, userName)
		if err != nil {
			return who, err
		}
		credential = &syscall.Credential{Uid: number(account.Uid), Gid: number(account.Gid)}
		for _, group := range groups {
			credential.Groups = append(credential.Groups, number(group))
		}
		who.account = account
	}
	if groupName != "" {
		group, err := lookupGroup(ctx, groupName)
		if err != nil {
			return who, err
		}
		credential.Gid = number(group.Gid)
	}
	// Only root may set credentials, even to those it already has.
	if int(credential.Uid) != os.Geteuid() || int(credential.Gid) != os.Getegid() {
		who.credential = credential
	}
	return who, nil
}

// lookupUser also returns the IDs of the user's groups. Without cgo, os/user reads only the local files, so the
// system's programs are asked about a directory such as LDAP, which may also have groups for a local user.
func lookupUser(ctx context.Context, name string) (*user.User, []string, error) {
	account, err := user.Lookup(name)
	if _, unknown := errors.AsType[user.UnknownUserError](err); unknown {
		if entry := ask(ctx, ":", "getent", "passwd", "--", name); len(entry) == 7 && areIDs(entry[2:4]) {
			account, err = &user.User{Username: entry[0], Uid: entry[2], Gid: entry[3], HomeDir: entry[5]}, nil
		}
	}
	if err != nil {
		return nil, nil, err
	}
	if groups := ask(ctx, " ", "id", "-G", "--", account.Username); areIDs(groups) {
		return account, groups, nil
	}
	groups, err := account.GroupIds()
	return account, groups, err
}

func lookupGroup(ctx context.Context, name string) (*user.Group, error) {
	group, err := user.LookupGroup(name)
	if _, unknown := errors.AsType[user.UnknownGroupError](err); unknown {
		if entry := ask(ctx, ":", "getent", "group", "--", name); len(entry) == 4 && areIDs(entry[2:3]) {
			return &user.Group{Name: entry[0], Gid: entry[2]}, nil
		}
	}
	return group, err
}

// ask returns the fields of a program's answer, or none if it fails.
func ask(ctx context.Context, separator string, argv ...string) []string {
	result, err := Run(ctx, Command{Argv: argv})
	if err != nil || result.Code != 0 {
		return nil
	}
	return strings.Split(strings.TrimSpace(result.Stdout), separator)
}

// areIDs keeps a garbled answer from passing for 0, which is root.
func areIDs(fields []string) bool {
	return len(fields) > 0 && !slices.ContainsFunc(fields, func(field string) bool {
		_, err := strconv.ParseUint(field, 10, 32)
		return err != nil
	})
}

// number parses an ID that has been checked to be one.
func number(id string) uint32 {
	n, _ := strconv.Atoi(id)
	return uint32(n)
}
