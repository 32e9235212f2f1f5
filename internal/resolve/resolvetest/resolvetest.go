// Package resolvetest keeps tests away from this machine's own files and DNS servers.
package resolvetest

import (
	"os"
	"testing"
	"testing/fstest"
)

// Root makes a directory for resolve.Config, with this hosts file and the search domains other.test and lab.test.
func Root(t testing.TB, hosts string) string {
	t.Helper()
	root := t.TempDir()
	if err := os.CopyFS(root, fstest.MapFS{
		"etc/hosts":       {Data: []byte(hosts)},
		"etc/resolv.conf": {Data: []byte("search other.test lab.test\n")},
	}); err != nil {
		t.Fatal(err)
	}
	return root
}
