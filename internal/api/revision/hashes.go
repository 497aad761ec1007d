package revision

import pb "kmaster/proto/kmaster/v1"

// Hashes lists the blobs of a revision, its manifests first. Files with the same content repeat a hash.
func Hashes(snapshot *pb.Snapshot, open Opener) ([]string, error) {
	_, files, err := Unpack(snapshot, open)
	hashes := []string{snapshot.GetStates(), snapshot.GetPillar()}
	for _, file := range files {
		hashes = append(hashes, file.Hash)
	}
	return hashes, err
}
