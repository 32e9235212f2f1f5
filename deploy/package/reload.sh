#!/bin/sh
# Nothing is started or restarted: a restart of the active's controller is a
# handover, and its time is the operator's to choose.
if [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
