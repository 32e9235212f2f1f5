// Package ship tests what deploy/ hands to users: the systemd unit, the Compose
// files and, under "make test-install", the packages.
package ship
