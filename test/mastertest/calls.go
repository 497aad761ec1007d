package mastertest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing/fstest"
	"time"

	"google.golang.org/protobuf/reflect/protoregistry"

	"kmaster/internal/api/client"
	"kmaster/internal/salt/tree"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

// SubmitApply starts an apply of one state, with the given pillar, and returns its ID.
func (m *Master) SubmitApply(target, pillar string) string {
	admin := m.Client()
	revision := must.Get(admin.Upload(m.Ctx, &tree.Tree{
		States: treetest.FromFS(fstest.MapFS{"app.sls": {Data: []byte("x: test.nop\n")}}, "states"),
		Pillar: treetest.FromFS(fstest.MapFS{"top.sls": {Data: []byte("base: {'*': [p]}")}, "p.sls": {Data: []byte(pillar)}}, "pillar"),
	}, client.Git{}))
	return must.Get(admin.Submit(m.Ctx, client.Spec{Kind: client.Apply, Target: target, Revision: revision.ID, SLS: []string{"app"}, Wait: time.Minute})).ID
}

// Hello attaches a node, and waits for the welcome.
func Hello(ctx context.Context, api pb.MinionServiceClient, grains []byte) (pb.MinionService_AttachClient, error) {
	stream, err := api.Attach(ctx)
	if err == nil {
		_ = stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Hello{Hello: &pb.Hello{Grains: grains}}}) // Recv has the reason
		_, err = stream.Recv()
	}
	return stream, err
}

// FetchBlob reads a blob as a node in the course of a job.
func (m *Master) FetchBlob(api pb.MinionServiceClient, job, hash string) error {
	stream, err := api.FetchBlobs(m.Ctx, &pb.FetchBlobsRequest{Job: job, Hashes: []string{hash}})
	for err == nil {
		_, err = stream.Recv()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Methods lists every method whose descriptor is linked in, which takes in all that a master can register.
func Methods() (all []string) {
	for file := range protoregistry.GlobalFiles.RangeFiles {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				all = append(all, fmt.Sprintf("/%s/%s", service.FullName(), service.Methods().Get(j).Name()))
			}
		}
	}
	return all
}
