#!/bin/sh
# dpkg says "remove", and rpm 0, unless this is an upgrade.
case "$1" in
remove | 0)
	if [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
		systemctl disable --now zkfc.service || true
	fi
	;;
esac
