// Package version holds the release that the binaries were built from.
package version

// Version is stamped by the Makefile through the linker.
var Version = "devel"
