package process

import (
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// identity is who a command runs as. The zero value is the minion's own.
type identity struct {
	credential *syscall.Credential
	env        []string
}

func lookupIdentity(userName, groupName string) (identity, error) {
	who := identity{}
	credential := &syscall.Credential{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid()), NoSetGroups: true}
	if userName != "" {
		account, err := user.Lookup(userName)
		if err != nil {
			return who, err
		}
		groups, err := account.GroupIds()
		if err != nil {
			return who, err
		}
		credential = &syscall.Credential{Uid: number(account.Uid), Gid: number(account.Gid)}
		for _, group := range groups {
			credential.Groups = append(credential.Groups, number(group))
		}
		who.env = []string{"HOME=" + account.HomeDir, "USER=" + account.Username, "LOGNAME=" + account.Username}
	}
	if groupName != "" {
		group, err := user.LookupGroup(groupName)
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

// number parses an ID from os/user, which has already checked that it is one.
func number(id string) uint32 {
	n, _ := strconv.Atoi(id)
	return uint32(n)
}
