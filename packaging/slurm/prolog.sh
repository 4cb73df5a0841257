#!/bin/sh
# Slurm's Prolog: has `iotrace serve --job-profiles` profile the job on this node.
# It always succeeds, as a failed prolog drains the node.
PATH=/usr/bin:/bin
jobs=$(dirname "${IOTRACE_SOCKET:-/run/iotrace/iotrace.sock}")/jobs
ticket=$jobs/$SLURM_JOB_ID
[ -d "$jobs" ] || exit 0

# With the user's other groups, the service can read the libraries that only those may.
groups=$(timeout 2 id -G -- "$SLURM_JOB_USER" 2>/dev/null)
echo "$SLURM_JOB_UID $SLURM_JOB_GID $groups" >"$ticket.new" && mv "$ticket.new" "$ticket"

# The job starts once the service is ready for it, or after 3 s.
tries=60
while [ ! -e "$ticket.state" ] && [ $((tries -= 1)) -ge 0 ]; do
    sleep 0.05
done
exit 0
