package status

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/system/process"
)

type uptimeFunc struct{}

func (*uptimeFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	text, err := env.Host.View().ReadFile("/proc/uptime")
	if err != nil {
		return nil, err
	}
	whole, _, _ := strings.Cut(text, ".")
	seconds, err := strconv.Atoi(whole)
	if err != nil {
		return nil, fmt.Errorf("/proc/uptime: %w", err)
	}
	boot := time.Now().UTC().Add(-time.Duration(seconds) * time.Second)
	uptime := value.NewDict("seconds", seconds, "since_iso", boot.Format("2006-01-02T15:04:05.000000"), "since_t", int(boot.Unix()),
		"days", seconds/day, "time", fmt.Sprintf("%d:%d", seconds%day/hour, seconds%hour/minute))
	// As in Salt, a host that lacks the program has no count.
	if who, err := env.Host.View().Query(ctx, process.Command{Argv: []string{"who", "-s"}}); err == nil && who.Code == 0 {
		uptime.Set("users", strings.Count(who.Stdout, "\n"))
	}
	return uptime, nil
}
