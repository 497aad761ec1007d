package wire

import (
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
)

// EncodeMineQuery returns the request for a query that a job makes.
func EncodeMineQuery(job string, query mine.Query) (*pb.QueryMineRequest, error) {
	request := &pb.QueryMineRequest{Job: job, Target: query.Target, TargetType: query.TargetType, Function: query.Function, Alias: query.Alias}
	var err error
	if request.Args, err = encodeItems(query.Args.Positional, 0); err == nil {
		request.Keywords, err = EncodeValue(query.Args.Keywords.Copy())
	}
	return request, err
}

// DecodeMineQuery undoes EncodeMineQuery.
func DecodeMineQuery(request *pb.QueryMineRequest) (mine.Query, error) {
	query := mine.Query{Target: request.Target, TargetType: request.TargetType, Function: request.Function, Alias: request.Alias}
	var err error
	if query.Args.Positional, err = decodeItems(request.Args); err == nil {
		query.Args.Keywords, err = DecodeDict(request.Keywords)
	}
	return query, err
}

// DecodeMineAnswer reads the answer of a QueryMineResponse.
func DecodeMineAnswer(answer []byte) (*value.Dict, error) {
	return readDict(answer)
}
