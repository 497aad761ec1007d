// Package fleet tests a master, minions and the client together in one process, with real TLS and Raft.
package fleet
