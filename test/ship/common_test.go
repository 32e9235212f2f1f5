//go:build integration

package ship

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"zkfc/internal/testkit"
)

const checkout = "../.."

var must = testkit.Must

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

// run has no limit of its own, since some of these commands compile.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	return string(out)
}
