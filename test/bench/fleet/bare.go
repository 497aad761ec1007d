package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

// broadcaster is the least that a ping could cost: a gRPC server that sends a message down every stream and gets one
// back. It checks, stores and prints nothing. Each stream has its own connection and client certificate, and gRPC
// is tuned as in the master.
type broadcaster struct {
	pb.UnimplementedMinionServiceServer
	server  *grpc.Server
	joined  chan chan struct{}
	replies chan error
	streams []chan struct{}
	hosts   []*process
}

func (b *broadcaster) Attach(stream pb.MinionService_AttachServer) error {
	turns := make(chan struct{}, 1)
	b.joined <- turns
	offer := &pb.AttachResponse{Message: &pb.AttachResponse_Offer{Offer: &pb.Offer{Job: pki.NewID(), Ping: true}}}
	for {
		select {
		case <-stream.Context().Done():
			return nil
		case <-turns:
		}
		err := stream.Send(offer)
		if err == nil {
			_, err = stream.Recv()
		}
		b.replies <- err
	}
}

func (c *cluster) startBroadcaster(streams int) (*broadcaster, error) {
	authority, err := pki.NewAuthority()
	if err != nil {
		return nil, err
	}
	config, configErr := authority.Alone().ServerConfig("bare")
	key, keyErr := pki.EncodeKey(authority.Key)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err := errors.Join(configErr, keyErr, err); err != nil {
		return nil, err
	}
	b := &broadcaster{joined: make(chan chan struct{}, streams), replies: make(chan error, streams)}
	b.server = grpc.NewServer(grpc.Creds(credentials.NewTLS(config)), grpc.ReadBufferSize(0), grpc.WriteBufferSize(8<<10),
		grpc.StaticStreamWindowSize(wire.Window), grpc.StaticConnWindowSize(wire.Window))
	pb.RegisterMinionServiceServer(b.server, b)
	go func() { _ = b.server.Serve(listener) }() // a failure shows as streams that never open
	return b, shares(streams, func(first, count int) error {
		cmd := self("host-streams", listener.Addr().String(), strconv.Itoa(first), strconv.Itoa(count))
		cmd.Env = append(os.Environ(), "CA_CERT="+pki.EncodeCertificate(authority.Certificate.Raw), "CA_KEY="+key)
		p, err := c.start(cmd)
		if err != nil {
			return err
		}
		for b.hosts = append(b.hosts, p); len(b.streams) < first+count; {
			select {
			case turns := <-b.joined:
				b.streams = append(b.streams, turns)
			case <-p.ended:
				return fmt.Errorf("the bare streams ended, after: %s", p.last)
			}
		}
		return nil
	})
}

// broadcast returns the time until the last reply.
func (b *broadcaster) broadcast() (time.Duration, error) {
	began := time.Now()
	for _, turns := range b.streams {
		turns <- struct{}{}
	}
	deadline := time.After(waitLimit)
	for range b.streams {
		select {
		case err := <-b.replies:
			if err != nil {
				return 0, err
			}
		case <-deadline:
			return 0, errors.New("a bare stream has not replied")
		}
	}
	return time.Since(began), nil
}

// hostStreams holds the client ends, and answers each message.
func hostStreams(args []string) error {
	ca, certErr := pki.ParseCertificate(os.Getenv("CA_CERT"))
	caKey, keyErr := pki.ParseKey(os.Getenv("CA_KEY"))
	if err := errors.Join(certErr, keyErr); err != nil {
		return err
	}
	dialling := make(chan struct{}, 32) // or a handshake could time out behind all the others
	return forShare(args[1], args[2], func(id string) error {
		cert, key, err := (&pki.Authority{Certificate: ca, Key: caKey}).IssueWithKey(pki.Identity{Role: pki.Minion, Name: id})
		if err != nil {
			return err
		}
		config := pki.ClientConfig(pki.PinOf(ca), tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key})
		conn, err := grpc.NewClient("passthrough:///"+args[0], grpc.WithTransportCredentials(credentials.NewTLS(config)), grpc.WithReadBufferSize(4096),
			grpc.WithStaticStreamWindowSize(wire.Window), grpc.WithStaticConnWindowSize(wire.Window))
		if err != nil {
			return err
		}
		dialling <- struct{}{}
		stream, err := pb.NewMinionServiceClient(conn).Attach(context.Background(), grpc.WaitForReady(true))
		<-dialling
		for err == nil {
			var message *pb.AttachResponse
			if message, err = stream.Recv(); err == nil {
				err = stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Pong{Pong: message.GetOffer().GetJob()}})
			}
		}
		return err
	})
}
