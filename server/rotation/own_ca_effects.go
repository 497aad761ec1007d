package rotation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

// The ways back in for those whom a new CA cuts off.
const (
	nodesWayBack   = "start each with a --token from `kmaster token create --id NODE`, and it keeps its ID, number and desired state"
	usersWayBack   = "give each a new file with `kmaster users remove` and `kmaster users add`"
	mastersWayBack = "remove each with `kmaster masters remove`, and join it again with an empty data folder"
)

const (
	maxNamedMinions = 20
	// newsLife is how long `keys list` tells of what a rotation did once.
	newsLife = 24 * time.Hour
)

// effects leaves out a list that has no names.
type effects []*pb.RotationEffect

func (e *effects) add(warning bool, text string) {
	*e = append(*e, &pb.RotationEffect{Text: text, Warning: warning})
}

func (e *effects) addNamed(warning bool, text string, names []string) {
	if len(names) > 0 {
		*e = append(*e, &pb.RotationEffect{Text: text, Names: names, Warning: warning})
	}
}

// Preview refuses while a minion is online that cannot follow.
func (o *OwnCA) Preview(ctx context.Context, step Step) ([]*pb.RotationEffect, error) {
	authority := o.Store.State.Authority()
	generation := authority.Generation + 1
	if authority.Phase == Drop && authority.Rotation == step.Rotation.GetId() {
		generation--
	}
	nodes := o.nodesBefore(generation)
	if err := o.Dispatcher.Refresh(ctx); err != nil {
		return nil, err
	}
	offline := slices.DeleteFunc(slices.Clone(nodes), o.Dispatcher.Online)
	_, silent := o.masters(nil)
	skips := step.Rotation.GetSkipOffline()
	var list effects
	switch step.Phase {
	case Trust:
		if err := o.refuseOldMinions(ctx, nodes); err != nil {
			return nil, err
		}
		list.add(false, "A new CA is made, and every master trusts it beside the old one")
		if o.hasRemovedMaster() && !slices.Contains(pki.RotatedKeys(step.Rotation), pki.KeyID(pki.OwnKind, "seal")) {
			list.add(true, "A removed master's seal.key opens the new CA, unless seal has been rotated since: --all does both")
		}
		if !skips {
			list.addNamed(true, "It waits for the masters that are offline", silent)
		}
	case Reissue:
		list.add(false, "Each master writes a new admin.yaml")
		list.addNamed(false, "Each node gets a new key and certificate, with no restart", nodes)
		if !skips {
			list.addNamed(true, "It waits for the nodes that are offline", offline)
		}
	case Drop:
		list.add(false, "The old CA is no longer trusted, and its connections are closed")
		if skips {
			list.addNamed(true, "Offline masters are cut off: "+mastersWayBack, silent)
			list.addNamed(true, "Offline nodes are cut off: "+nodesWayBack, offline)
		}
		users := slices.DeleteFunc(o.usersBefore(generation), func(name string) bool { return name == step.Rotation.GetAwaitedUser() })
		list.addNamed(true, "Users are cut off unless they run a command, with a writable file, during the phase reissue: "+usersWayBack, users)
		list.addNamed(true, "Every join token is revoked, also those in user data", o.usableTokens())
		list.add(true, "Other copies of admin.yaml stop working, and no node accepts a master that is restored from an earlier backup")
	}
	return list, nil
}

func (o *OwnCA) refuseOldMinions(ctx context.Context, nodes []string) error {
	stale, err := o.Dispatcher.RefreshGrains(ctx, nodes)
	if err != nil {
		return err
	}
	old := slices.DeleteFunc(slices.Clone(nodes), func(id string) bool { return !stale[id].TooOld })
	if len(old) == 0 {
		return nil
	}
	if more := len(old) - maxNamedMinions; more > 0 {
		old = append(old[:maxNamedMinions], fmt.Sprintf("and %d more", more))
	}
	return fmt.Errorf("a kminion of protocol 1 cannot move to a new CA: upgrade kminion on %s", strings.Join(old, ", "))
}

// notes says whom the latest rotation has cut off.
func (o *OwnCA) notes(authority *storepb.Authority) []*pb.RotationEffect {
	var list effects
	_, silent := o.masters(authority.ConfirmedBy)
	list.addNamed(true, "Some masters have not confirmed the new CA: if they log that they were left out, "+mastersWayBack, silent)
	list.addNamed(true, "Some nodes are cut off: "+nodesWayBack, o.nodesBefore(authority.Generation))
	list.addNamed(true, "Some users are cut off: "+usersWayBack, o.usersBefore(authority.Generation))
	if rotation := o.Store.Rotation(authority.Rotation); rotation != nil && (rotation.Finished == nil || time.Since(rotation.Finished.AsTime()) < newsLife) {
		list.addNamed(true, "The join tokens were revoked: make new ones, also for user data", o.Store.TokensEndedBy(rotation.Id))
		list.add(true, "Take a new backup, and replace copies of admin.yaml: earlier ones have the old CA")
	}
	return list
}

// usersBefore lists the users who have no certificate from a CA or a later one, except the built-in admin.
func (o *OwnCA) usersBefore(generation uint32) (names []string) {
	for _, user := range o.Store.Users() {
		if user.Name != fsm.BuiltInAdmin && o.Store.User(user.Name).GetCaGeneration() < generation {
			names = append(names, user.Name)
		}
	}
	return names
}

func (o *OwnCA) hasRemovedMaster() bool {
	return slices.ContainsFunc(o.Store.Roster().GetMembers(), func(member *storepb.Member) bool { return member.Status == fsm.Removed })
}

func (o *OwnCA) usableTokens() (ids []string) {
	for _, token := range o.Store.UsableTokens(time.Now()) {
		ids = append(ids, token.Id)
	}
	slices.Sort(ids)
	return ids
}
