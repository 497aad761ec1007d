package upgrade

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"filippo.io/age"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

// The functions here reach the formats that lie inside others.

func (s site) openLog(name string) *raftboltdb.BoltStore {
	log, err := raftboltdb.NewBoltStore(s.Path(name))
	must.Succeed(s.t, err)
	return log
}

func lastCommand(s site, name string, change func([]byte) []byte) {
	log, entry := s.openLog(name), &raft.Log{}
	defer log.Close()
	last, err := log.LastIndex()
	must.Succeed(s.t, errors.Join(err, log.GetLog(last, entry)))
	entry.Data = change(entry.Data)
	must.Succeed(s.t, log.StoreLog(entry))
}

func membership(s site, name string, change func([]byte) []byte) {
	log, key := s.openLog(name), []byte("kmaster.membership")
	defer log.Close()
	data, err := log.Get(key)
	must.Succeed(s.t, errors.Join(err, log.Set(key, change(data))))
}

// sealedCAKey stores nothing, since the copy that it finds is not the one that a master opens.
func sealedCAKey(s site, name string, change func([]byte) []byte) {
	membership(s, name, func(data []byte) []byte {
		var stored storepb.Membership
		must.Succeed(s.t, proto.Unmarshal(data, &stored))
		change(stored.Authority.GetSealedKey())
		return data
	})
}

// snapshot has Raft write the file, which has a checksum.
func snapshot(s site, name string, change func([]byte) []byte) {
	store, err := raft.NewFileSnapshotStore(s.Path("master/raft"), 2, io.Discard)
	must.Succeed(s.t, err)
	meta, content, err := store.Open(path.Base(path.Dir(name)))
	must.Succeed(s.t, err)
	data, err := io.ReadAll(content)
	must.Succeed(s.t, errors.Join(err, content.Close(), os.RemoveAll(s.Path(path.Dir(name)))))
	_, transport := raft.NewInmemTransport("")
	sink, err := store.Create(meta.Version, meta.Index, meta.Term, meta.Configuration, meta.ConfigurationIndex, transport)
	must.Succeed(s.t, err)
	_, err = sink.Write(change(data))
	must.Succeed(s.t, errors.Join(err, sink.Close()))
}

// firstDetail stores nothing, since a pack is named by its hash.
func firstDetail(s site, name string, change func([]byte) []byte) {
	detail, err := io.ReadAll(flate.NewReader(strings.NewReader(s.Read(name))))
	must.Succeed(s.t, err)
	change(detail)
}

func decodesDetail(s site, detail []byte) string {
	var packed bytes.Buffer
	w, err := flate.NewWriter(&packed, flate.BestSpeed)
	must.Succeed(s.t, err)
	_, err = w.Write(detail)
	must.Succeed(s.t, errors.Join(err, w.Close()))
	return fmt.Sprint(wire.DecodeResult(&pb.Result{Detail: packed.Bytes()}).Errors)
}

func decrypted(s site, name string, change func([]byte) []byte) {
	key, err := age.ParseX25519Identity(s.Read("backup.key"))
	must.Succeed(s.t, err)
	s.editFiles(name, func(data []byte) []byte {
		plain, err := age.Decrypt(bytes.NewReader(data), key)
		must.Succeed(s.t, err)
		archive, err := io.ReadAll(plain)
		must.Succeed(s.t, err)
		var encrypted bytes.Buffer
		w, err := age.Encrypt(&encrypted, key.Recipient())
		must.Succeed(s.t, err)
		_, err = w.Write(change(archive))
		must.Succeed(s.t, errors.Join(err, w.Close()))
		return encrypted.Bytes()
	})
}
