#!/bin/sh
# Slurm's Epilog: has the iotrace service finish the job's profile on this node.
# It always succeeds, as a failed epilog drains the node.
PATH=/usr/bin:/bin
ticket=$(dirname "${IOTRACE_SOCKET:-/run/iotrace/iotrace.sock}")/jobs/$SLURM_JOB_ID
rm -f "$ticket" "$ticket.state"
exit 0
