// Package minionpb holds the messages that a minion stores and never sends.
package minionpb
