package work

import (
	"context"
	"fmt"
	"path"
	"strings"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

const maxPath = 4096

// copyFile moves one file between the user and nodes. The job has only the path on the nodes: package relay carries the content.
type copyFile struct{ defaults }

func (copyFile) validate(spec *pb.JobSpec) error {
	asked := spec.GetCopy()
	if !path.IsAbs(asked.Path) || strings.HasSuffix(asked.Path, "/") || strings.ContainsRune(asked.Path, 0) || len(asked.Path) > maxPath {
		return fmt.Errorf("%.200q is not the absolute path of a file", asked.Path)
	}
	return checkDuration(asked.Timeout)
}

func (copyFile) prepare(_ context.Context, _ *Jobs, job *storepb.Job, nodes []*storepb.Node) error {
	if !job.Spec.GetCopy().ToNode && len(nodes) > 1 {
		return fmt.Errorf("a file is fetched from one node, and the target matches %d", len(nodes))
	}
	return nil
}

func (copyFile) assign(_ context.Context, _ *Jobs, job *storepb.Job, _ *storepb.Node) (*pb.ClaimResponse, error) {
	return &pb.ClaimResponse{Work: &pb.ClaimResponse_Copy{Copy: job.Spec.GetCopy()}}, nil
}

func (copyFile) RedactProgress(_ *pb.JobSpec, running string) string { return running }
