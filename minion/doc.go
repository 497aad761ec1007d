// Package minion is the daemon on each node: it enrols, holds a stream to a master and runs the jobs that it is given.
//
// One apply passes these files:
//
//	link.go       receives the offer of a job
//	queue.go      holds it until the worker is free
//	worker.go     claims the job, and records each of its phases in minion/store/jobs
//	job_apply.go  tells drift, calls converge.Run, and makes a result of the outcome
//	master_*.go   what the run asks of a master meanwhile: files, the mine and certificates
//	confirm.go    undoes the job if it needs a master's confirmation and gets none
//	deliver.go    sends the result
//
// Each kind of work has one file, job_KIND.go. A new kind also needs a case in worker.perform.
package minion
