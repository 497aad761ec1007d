package fsm

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// FindApplied returns the applied revision that has the files of a limited operator's tree, or says why none has.
func (s *State) FindApplied(user *pb.User, tree *pb.Snapshot) (*pb.Revision, error) {
	all := s.Revisions()
	applied := slices.DeleteFunc(slices.Clone(all), func(r *pb.Revision) bool { return !r.Applied })
	sameFiles := func(r *pb.Revision) bool { return r.Snapshot.GetContent() == tree.GetContent() }
	if found := newest(applied, func(r *pb.Revision) bool { return proto.Equal(r.Snapshot, tree) }); found != nil {
		return found, nil
	}
	if found := newest(applied, sameFiles); found != nil {
		return found, nil
	}
	sameCommit := newest(applied, func(r *pb.Revision) bool {
		return tree.GetGitCommit() != "" && r.Snapshot.GetGitCommit() == tree.GetGitCommit()
	})
	clean := newest(applied, func(r *pb.Revision) bool { return r.Snapshot.GetGitCommit() != "" && !r.Snapshot.GetGitDirty() })
	cause := "this one is new: ask such a user to apply it"
	switch {
	case newest(all, sameFiles) != nil:
		cause = "this one has had only dry runs, named SLS files or failures: ask such a user to apply all of it"
	case sameCommit != nil && tree.GetGitDirty():
		cause = "this checkout has changes that are not committed: see `git status`"
	case sameCommit != nil:
		cause = "other files were applied from this commit, as from a dirty checkout or with other tree flags: ask such a user to apply this one"
	case clean != nil:
		cause += fmt.Sprintf(", or check out the commit %.12s", clean.Snapshot.GetGitCommit())
	}
	return nil, notApplied(user, cause)
}

func newest(revisions []*pb.Revision, test func(*pb.Revision) bool) *pb.Revision {
	if at := slices.IndexFunc(revisions, test); at >= 0 {
		return revisions[at]
	}
	return nil
}

func notApplied(user *pb.User, cause string) error {
	return Refuse("%s is a limited operator, who may apply only a tree that an unlimited user has applied, and %s", user.Name, cause)
}

// checkLimitedApply keeps a limited operator to work that someone else has chosen: a tree decides who gets secrets and certificates.
func checkLimitedApply(d *data, user *pb.User, job *storepb.Job) error {
	switch {
	case len(job.SealedSet) > 0:
		return Refuse("%s is a limited operator, who may not use --set: have the value committed to the pillar, and applied by an unlimited user", user.Name)
	case !d.revisions[job.Spec.GetApply().Revision].GetApplied():
		return notApplied(user, "this revision is none: see `kmaster revisions`")
	}
	return nil
}
