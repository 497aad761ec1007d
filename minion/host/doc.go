// Package host is the only way in which states see and change a machine.
//
// A state function proposes steps to a Draft. Accepting the draft makes them pending: every later view includes
// them. A dry run stops there. An apply flushes pending file steps to disk in groups, and always before an action.
// So both plan against the same picture, and many files share one sync.
//
// A change passes through these files:
//
//	draft.go       a state proposes steps (step.go), which are checked (unsafe_links.go)
//	accept.go      file steps join the queue, and actions run
//	flush.go       the five steps that take the queue to the disk
//	write.go       the system calls of each kind of step
//	write_file.go  a file is written under a temporary name, and renamed into place
//
// A read starts in view.go, follows links in resolve.go, and is answered by the pending steps (layer.go) or else by
// the real file system (disk.go).
package host
