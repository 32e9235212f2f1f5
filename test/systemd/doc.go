// Package systemd tests the packaged unit under a real systemd, beside real
// NameNodes that are units too. It needs root.
package systemd
