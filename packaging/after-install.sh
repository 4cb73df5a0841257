#!/bin/sh
# Letting users trace is the admin's decision, so the service is only restarted if it runs.
set -e
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl try-restart iotrace.service || true
fi
