package lab

import "testing"

// StartTest is Start for a test: it fails the test if it cannot, closes the
// cluster afterwards, and prints the ends of the logs if the test failed.
func StartTest(t testing.TB, o Options) *Cluster {
	t.Helper()
	c, err := Start(o)
	if err != nil {
		t.Fatalf("starting the lab: %v", err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("\n" + c.LogTails())
		}
		c.Close()
	})
	return c
}
