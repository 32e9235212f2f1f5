//go:build integration

package apache_test

import (
	"testing"

	"zkfc/lab"
)

// BenchmarkGetServiceState times the whole process, from start to exit.
func BenchmarkGetServiceState(b *testing.B) {
	c := lab.StartTest(b, lab.Options{Manual: true})
	for _, kind := range []lab.Controller{lab.Ours, lab.Apache} {
		run := func(b *testing.B) {
			cmd, err := c.HAAdminCommand(kind, "-getServiceState", "nn1")
			if err != nil {
				b.Fatal(err)
			}
			if out, err := cmd.Output(); err != nil || string(out) != "standby\n" {
				b.Fatalf("printed %q: %v", out, err)
			}
		}
		run(b)
		b.Run(string(kind), func(b *testing.B) {
			for b.Loop() {
				run(b)
			}
		})
	}
}
