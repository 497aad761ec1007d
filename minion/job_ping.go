package minion

import pb "kmaster/proto/kmaster/v1"

// ping answers on the link's stream. It needs no claim and no record, so it does not wait for the worker.
func ping(stream pb.MinionService_AttachClient, job string) error {
	return reply(stream, &pb.AttachRequest{Message: &pb.AttachRequest_Pong{Pong: job}})
}
