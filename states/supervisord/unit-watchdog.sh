#!/bin/sh
# unit-watchdog UNIT SECONDS CHECK restarts a running unit once the command CHECK has failed six times in a row.
unit=$1 seconds=$2 check=$3 failures=0

while sleep "$seconds"; do
  if ! systemctl is-active --quiet "$unit" || timeout "$seconds" sh -c "$check" >/dev/null; then
    failures=0
  elif [ $((failures += 1)) = 6 ]; then
    echo "$(date -Is) $unit does not answer; restarting it"
    systemctl try-restart "$unit"
    failures=0
  fi
done
