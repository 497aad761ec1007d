package server

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/dispatch"
)

const (
	maxRoles = 64
	maxSpec  = 256 << 10
)

// cleanRoles checks roles, and returns each once.
func cleanRoles(roles []string) ([]string, error) {
	if len(roles) > maxRoles {
		return nil, fmt.Errorf("past the limit of %d roles on a node", maxRoles)
	}
	var clean []string
	for _, role := range roles {
		role = strings.TrimSpace(role)
		if err := wire.CheckName("role", role); err != nil {
			return nil, err
		}
		if !slices.Contains(clean, role) {
			clean = append(clean, role)
		}
	}
	return clean, nil
}

func checkProvider(provider string) error {
	if provider == "" {
		return nil
	}
	return wire.CheckName("provider", provider)
}

// cleanAddresses checks IP addresses, and returns them in their usual spelling.
func cleanAddresses(addresses []string) ([]string, error) {
	if len(addresses) > wire.MaxAddresses {
		return nil, fmt.Errorf("past the limit of %d addresses on a node", wire.MaxAddresses)
	}
	var clean []string
	for _, text := range addresses {
		address, err := netip.ParseAddr(strings.TrimSpace(text))
		if err != nil || address.Zone() != "" {
			return nil, fmt.Errorf("%.80q is not an IP address", text)
		}
		if address = address.Unmap(); !slices.Contains(clean, address.String()) {
			clean = append(clean, address.String())
		}
	}
	return clean, nil
}

func checkSpec(spec *pb.JobSpec) error {
	if spec.GetWork() == nil {
		return errors.New("the job has nothing to do")
	}
	if proto.Size(spec) > maxSpec {
		return fmt.Errorf("the target, arguments and --set values are past the job size limit of %d KiB", maxSpec>>10)
	}
	if apply := spec.GetApply(); apply.GetPrune() && len(apply.Sls) > 0 {
		return errors.New("--prune needs the whole top file: named SLS files do not say what else a node manages")
	}
	if exec := spec.GetExec(); exec != nil && (len(exec.Argv) == 0 || exec.Argv[0] == "") {
		return errors.New("no program is given")
	}
	rollout := spec.GetApply().GetRollout()
	if min(rollout.GetBatch(), rollout.GetPercent(), rollout.GetCanary(), rollout.GetMaxFailures()) < 0 || rollout.GetPercent() > 100 {
		return errors.New("a batch, a number of canaries or a failure budget is negative, or a share is past 100%")
	}
	for _, given := range []*durationpb.Duration{spec.Wait, spec.GetApply().GetStateTimeout(), spec.GetExec().GetTimeout(), rollout.GetSoak(), rollout.GetConfirmWithin()} {
		if limit := given.AsDuration(); limit < 0 || limit > dispatch.MaxJobAge {
			return fmt.Errorf("a wait, soak or timeout of %s is negative or past the job time limit of %.0f hours", limit, dispatch.MaxJobAge.Hours())
		}
	}
	return nil
}
