// Package race fails real NameNodes over with zkfc and haadmin built with the
// race detector. "make test-race" runs it.
package race
