package api

import (
	"time"

	"google.golang.org/protobuf/proto"

	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/dispatch"
	"kmaster/server/fsm"
)

const (
	progressInterval = 150 * time.Millisecond
	progressNodes    = 20
)

func (s *operatorService) ShowJob(request *pb.ShowJobRequest, stream pb.OperatorService_ShowJobServer) error {
	if err := auth.CheckJob(stream.Context(), s.store, request.Id); err != nil {
		return err
	}
	job, tasks := s.store.Tasks(request.Id)
	if job == nil {
		return fsm.NoJob(request.Id)
	}
	if err := stream.Send(&pb.ShowJobResponse{Event: &pb.ShowJobResponse_Job{Job: job}}); err != nil {
		return err
	}
	for _, task := range tasks {
		result, err := s.dispatcher.Result(stream.Context(), task)
		if err != nil {
			return err
		}
		if err := stream.Send(&pb.ShowJobResponse{Event: &pb.ShowJobResponse_Node{Node: result}}); err != nil {
			return err
		}
	}
	return nil
}

// WatchJob reads from the stored state at its own pace, so a slow watcher holds up nothing and misses nothing.
func (s *operatorService) WatchJob(request *pb.WatchJobRequest, stream pb.OperatorService_WatchJobServer) error {
	if err := auth.CheckJob(stream.Context(), s.store, request.Id); err != nil {
		return err
	}
	head := s.store.Job(request.Id)
	if head == nil {
		return fsm.NoJob(request.Id)
	}
	if err := stream.Send(&pb.WatchJobResponse{Event: &pb.WatchJobResponse_Job{Job: head}}); err != nil {
		return err
	}
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	var shown *pb.JobProgress
	for sent := max(0, int(request.Received)); ; {
		job, tasks, changed := s.store.Ended(request.Id, sent)
		if job == nil {
			return fsm.NoJob(request.Id)
		}
		for _, task := range tasks {
			result, err := s.dispatcher.Result(stream.Context(), task)
			if err != nil {
				return err
			}
			if err := stream.Send(&pb.WatchJobResponse{Event: &pb.WatchJobResponse_Node{Node: result}}); err != nil {
				return err
			}
		}
		sent += len(tasks)
		if job.Finished != nil {
			return stream.Send(&pb.WatchJobResponse{Event: &pb.WatchJobResponse_Ended{Ended: job}})
		}
		select {
		case <-stream.Context().Done():
			return stream.Context().Err()
		case <-s.dispatcher.Isolated():
			return dispatch.ErrIsolated
		case <-changed:
		case <-ticker.C:
			progress := &pb.JobProgress{Nodes: job.Nodes, Running: s.dispatcher.Progress(job.Id, progressNodes), Position: job.Position}
			if proto.Equal(progress, shown) {
				continue
			}
			shown = progress
			if err := stream.Send(&pb.WatchJobResponse{Event: &pb.WatchJobResponse_Progress{Progress: progress}}); err != nil {
				return err
			}
		}
	}
}
