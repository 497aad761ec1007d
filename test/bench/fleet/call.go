package main

import (
	"errors"
	"fmt"

	"kmaster/internal/api/report"
)

// call takes turns with a ping. Each node reads the file that smallApply has written, so no two answers are equal.
func (b *bench) call(c *cluster, minions int) error {
	read := outcome{status: report.NodeOK, returns: func(id string) any { return id + "\n" }}
	var calls, pings []spent
	for range b.runs {
		ping, pingErr := c.job(outcome{status: report.NodeOK, states: 1}, "ping")
		call, err := c.job(read, "call", "--target", "*", "file.read", "/name")
		if err := errors.Join(pingErr, err); err != nil {
			return err
		}
		calls, pings = append(calls, call), append(pings, ping)
	}
	call, ping := median(calls), median(pings)
	b.target(fmt.Sprintf("`kmaster call file.read`, %d minions", minions),
		fmt.Sprintf("%.2f s, %.1f times a ping's %.2f s", call.wall.Seconds(), call.wall.Seconds()/ping.wall.Seconds(), ping.wall.Seconds()),
		"within 2 times", call.wall <= 2*ping.wall)
	b.cost("CPU for that call", "%s", call.perMinion(minions))
	return nil
}
