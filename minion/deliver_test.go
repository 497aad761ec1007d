package minion

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/wire"
	"kmaster/minion/store"
	"kmaster/minion/store/jobs"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

// refusingMaster refuses the result of one job, gives every claim an exec, and counts the results that it is sent.
type refusingMaster struct {
	pb.MinionServiceClient
	job string

	mu      sync.Mutex
	refusal error
	reports map[string]int
}

func (m *refusingMaster) Claim(context.Context, *pb.ClaimRequest, ...grpc.CallOption) (*pb.ClaimResponse, error) {
	return &pb.ClaimResponse{Work: &pb.ClaimResponse_Exec{Exec: &pb.Exec{Argv: []string{"true"}}}}, nil
}

func (m *refusingMaster) Report(_ context.Context, request *pb.ReportRequest, _ ...grpc.CallOption) (*pb.ReportResponse, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reports[request.Job]++
	if request.Job == m.job {
		return nil, m.refusal
	}
	return &pb.ReportResponse{}, nil
}

// absentMine answers as a master of the first release does.
type absentMine struct{ pb.MineServiceClient }

func (absentMine) FetchMinePillar(context.Context, *pb.FetchMinePillarRequest, ...grpc.CallOption) (*pb.FetchMinePillarResponse, error) {
	return nil, status.Error(codes.Unimplemented, "x")
}

// after lets time pass, and returns how often a job's result was sent meanwhile.
func (m *refusingMaster) after(pause time.Duration, job string) int {
	time.Sleep(pause)
	synctest.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	defer clear(m.reports)
	return m.reports[job]
}

func TestOnlyAMastersCodeDropsAResult(t *testing.T) {
	const refusedJob, nextJob = "00000000000a", "00000000000b"
	for name, lastWord := range map[string]error{
		"accepted": nil,
		"unwanted": wire.Status(codes.FailedPrecondition, wire.WithCode(wire.ResultUnwanted, errors.New("x"))),
	} {
		synctest.Test(t, func(t *testing.T) {
			dir, log := store.Dir(t.TempDir()), slog.New(slog.DiscardHandler)
			master := &refusingMaster{job: refusedJob, refusal: status.Error(codes.FailedPrecondition, "x"), reports: map[string]int{}}
			w := &worker{Daemon: Daemon{ID: "n", Root: t.TempDir(), Log: log}, api: master, mine: absentMine{}, queue: newQueue(), records: must.Get(jobs.Open(dir, log))}
			must.Succeed(t, w.records.Add(jobs.New(refusedJob)))
			go w.run(t.Context())

			must.Equal(t, name+": tries in the first 10 seconds", master.after(10*time.Second, refusedJob), 4)
			must.Equal(t, name+": the phase", must.Get(jobs.Read(dir, refusedJob)).Phase, jobs.Ended)
			w.queue.offer(nextJob)
			must.Equal(t, name+": results of the next job", master.after(0, nextJob), 1)

			master.mu.Lock()
			master.refusal = lastWord
			master.mu.Unlock()
			must.Equal(t, name+": tries in the next hour", master.after(time.Hour, refusedJob), 1)
			must.Equal(t, name+": the record", must.Get(jobs.Read(dir, refusedJob)), nil)
		})
	}
}
