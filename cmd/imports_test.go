// Package cmd_test holds the direction of the imports, which docs/architecture.md describes.
package cmd_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestImportsPointOneWay(t *testing.T) {
	for _, rule := range []struct{ from, never, why string }{
		{"zkfc/failover", "net", "the core does no I/O"},
		{"zkfc/cmd/zkfc", "zkfc/internal/admin", "the controller needs nothing of the CLI"},
		{"zkfc/cmd/haadmin", "zkfc/internal/daemon", "the CLI reaches a controller only over the network"},
		{"zkfc/cmd/...", "zkfc/lab", "the lab serves only tests"},
		{"zkfc/cmd/...", "zkfc/internal/testkit", "the test kit serves only tests"},
		{"zkfc/internal/status", "net", "stored types outlive any protocol"},
		{"zkfc/internal/history", "zkfc/internal/control", "stored types outlive any protocol"},
		{"zkfc/internal/web", "zkfc/internal/control", "HTTP only reads"},
		{"zkfc/internal/settings", "zkfc/internal/hadoop/ipc", "settings only describe connections"},
		{"zkfc/internal/hadoop/...", "zkfc/failover", "Hadoop's protocols know nothing of our failover"},
	} {
		linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", rule.from).CombinedOutput()
		if err != nil {
			t.Fatalf("listing the imports of %s: %v\n%s", rule.from, err, linked)
		}
		for path := range strings.FieldsSeq(string(linked)) {
			if path == rule.never || strings.HasPrefix(path, rule.never+"/") {
				t.Errorf("%s links %s, but %s", rule.from, path, rule.why)
			}
		}
	}
}
