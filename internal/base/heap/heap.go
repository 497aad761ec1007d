// Package heap tunes Go's garbage collector: for a short run, for a master with many connections, and for a daemon
// that has gone idle.
package heap
