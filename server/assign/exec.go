package assign

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
)

const argvPurpose = "arguments of an exec"

// SealExec returns an exec as it is stored: if its arguments hold a secret they are masked, and the true ones sealed.
func (a *Assigner) SealExec(exec *pb.Exec, mask value.Mask) (*pb.Exec, error) {
	stored := proto.CloneOf(exec)
	stored.SealedArgv = nil
	for i, arg := range exec.Argv {
		stored.Argv[i] = wire.Text(mask.Text(arg))
	}
	if slices.Equal(stored.Argv, exec.Argv) {
		return stored, nil
	}
	data, err := proto.Marshal(&pb.Names{Names: exec.Argv})
	stored.SealedArgv = a.seal.Seal(argvPurpose, data)
	return stored, err
}

// OpenExec is the inverse of SealExec.
func (a *Assigner) OpenExec(stored *pb.Exec) (*pb.Exec, error) {
	if len(stored.GetSealedArgv()) == 0 {
		return stored, nil
	}
	data, err := a.seal.Open(argvPurpose, stored.SealedArgv)
	if err != nil {
		return nil, err
	}
	var argv pb.Names
	err = proto.Unmarshal(data, &argv)
	exec := proto.CloneOf(stored)
	exec.Argv, exec.SealedArgv = argv.Names, nil
	return exec, err
}
