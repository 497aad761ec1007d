package publish

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/minedata"
	"kmaster/internal/base/durable"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/value"
	"kmaster/minion/store"
	pb "kmaster/proto/kmaster/v1"
)

// This file is the mine of a node that has no master.

// Alone returns the source of such a node. It runs a function under mine_functions when it is asked for.
func (p Publisher) Alone(grains *value.Dict) mine.Source {
	return func(ctx context.Context, query mine.Query) (*value.Dict, error) {
		_, kept, err := p.readFile()
		if err != nil {
			return nil, err
		}
		return mine.AloneWith(grains, p.Pillar, func(name string) mine.Stored {
			stored := minedata.Lookup(kept, name)
			published, _ := mine.PublishedBy(p.Pillar) // the search reports its fault
			if entry, declared := published[name]; declared && !entry.FromGrains() && (stored.Result == nil || stored.Call != "") {
				stored.Result, stored.Call, stored.Refused = nil, entry.Digest(), false
				// As with a master, a function that fails for now has published nothing.
				if result, err := p.run(ctx, grains, entry.Definition); err == nil || errors.Is(err, errRefused) || errors.Is(err, errSecret) {
					stored.Result = func() (value.Value, error) { return result, err }
				}
			}
			return stored
		})(ctx, query)
	}
}

func (p Publisher) readFile() (path string, kept *pb.Mine, err error) {
	folder, err := p.DataDir.ForRoot(p.Root)
	if err != nil {
		return "", nil, err
	}
	path = folder.Path(store.Mine)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || err == nil && len(data) == 0 {
		return path, nil, nil
	} else if err != nil {
		return path, nil, err
	}
	kept = &pb.Mine{}
	if proto.Unmarshal(data, kept) != nil {
		return path, nil, fmt.Errorf("%s is damaged; remove it, and send its entries again", path)
	}
	return path, kept, nil
}

func (p Publisher) changeFile(_ context.Context, change *pb.MineChange) (*pb.ChangeMineResponse, error) {
	path, old, err := p.readFile()
	if err != nil {
		return nil, err
	}
	next, err := minedata.Apply(old, change)
	if err != nil || proto.Equal(old, next) {
		return nil, err
	}
	data, err := proto.Marshal(next)
	if err == nil {
		err = durable.WriteFile(path, data, 0o600)
	}
	return &pb.ChangeMineResponse{Changed: err == nil}, err
}
