#!/bin/bash
# check-unit UNIT SECONDS fails unless the unit has been running for that long, as one that keeps crashing never has.
# It prints the unit's age in milliseconds.
set -eu
unit=$1 seconds=$2

while IFS='=' read -r key value; do
  declare "$key=$value"
done < <(systemctl show -p ActiveState,SubState,NRestarts,MainPID "$unit")

fail() {
  echo "$unit $1, after $NRestarts restarts; see journalctl -u $unit" >&2
  exit 1
}

[ "$ActiveState" = active ] || fail "is $ActiveState ($SubState)"
# Both count hundredths of a second since the boot, so setting the clock moves neither.
read -ra process <"/proc/$MainPID/stat"
read -r uptime _ </proc/uptime
age=$(((10#${uptime/./} - process[21]) * 10))
((age >= seconds * 1000)) || fail "has been up for only $age ms"
echo "$age"
