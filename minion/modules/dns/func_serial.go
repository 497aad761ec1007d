package dns

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/store"
)

type serialFunc struct {
	Zone   string `arg:"zone"`
	Update bool   `arg:"update"`
}

// serials is the stored serial numbers of DNS zones.
type serials struct {
	Zones map[string]int `json:"zones"`
}

// serialsKey holds the run's serials, which a dry run raises in memory alone.
type serialsKey struct{}

// Read carries on from the grain in which Salt kept the number.
func (f *serialFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	file := store.RecordIn[serials](env.DataDir, store.DNSSerials)
	kept, known := env.Memory[serialsKey{}].(*serials)
	if !known {
		var err error
		if kept, err = readSerials(file); err != nil {
			return nil, err
		}
		env.Memory[serialsKey{}] = kept
	}
	inherited, _ := strconv.Atoi(value.Str(env.Grains.Get(strings.TrimSuffix("dnsserial_"+f.Zone, "_")))) // 0 if there is none
	year, month, day := time.Now().Date()
	current, first := max(kept.Zones[f.Zone], inherited), year*1e6+int(month)*1e4+day*100+1
	if f.Update || current == 0 {
		current = max(current+1, first)
	}
	if f.Update {
		kept.Zones[f.Zone] = current
	}
	if !f.Update || env.DryRun {
		return strconv.Itoa(current), nil
	}
	return strconv.Itoa(current), file.Write(kept)
}

func readSerials(file store.Record[serials]) (*serials, error) {
	kept, err := file.Read()
	switch damaged := store.Damage(err); {
	case damaged != nil && damaged.Cause != nil:
		return nil, fmt.Errorf("%s: %w", file.Path, damaged.Cause)
	case err != nil:
		return nil, err
	case kept == nil:
		return &serials{Zones: map[string]int{}}, nil
	case kept.Zones == nil:
		return nil, &store.DamagedError{Path: file.Path}
	}
	return kept, nil
}
