package main

import (
	"bytes"
	"net"
	"sync/atomic"
	"time"
)

// relay stands before a master, counts the bytes that pass and delays them. It does not limit their rate.
type relay struct {
	net.Listener
	roundTrip atomic.Int64 // a time.Duration
	bytes     atomic.Int64 // in both directions
}

func newRelay(master string) (*relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &relay{Listener: listener}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go r.join(near, master)
		}
	}()
	return r, nil
}

func (r *relay) join(near net.Conn, master string) {
	time.Sleep(time.Duration(r.roundTrip.Load())) // for TCP's handshake, which loopback has made at once
	far, err := net.Dial("tcp", master)
	if err != nil {
		near.Close()
		return
	}
	go r.carry(near, far)
	r.carry(far, near)
}

func (r *relay) carry(from, to net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan packet, 1024)
	go func() {
		defer close(underWay)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			r.bytes.Add(int64(n))
			underWay <- packet{bytes.Clone(buffer[:n]), time.Now().Add(time.Duration(r.roundTrip.Load() / 2))}
		}
	}()
	defer to.Close()
	for p := range underWay {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			from.Close()
		}
	}
}
