//go:build integration

package apache_test

import (
	"bufio"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"zkfc/internal/testkit/proc"
	"zkfc/lab"
)

//go:embed testdata/RunHAAdmin.java
var runHAAdmin string

// reference is Apache's haadmin, kept running in one JVM.
type reference struct {
	requests io.Writer
	replies  *os.File
	lines    *bufio.Reader
	process  *proc.Process
}

func startReference(t *testing.T, c *lab.Cluster) *reference {
	t.Helper()
	dist, err := c.Dist.Compile("RunHAAdmin", runHAAdmin)
	if err != nil {
		t.Fatal(err)
	}
	cmd := c.Java(dist, c.ConfDir, "RunHAAdmin")
	requests, inErr := cmd.StdinPipe()
	replies, out, outErr := os.Pipe()
	if err := errors.Join(inErr, outErr); err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	cmd.Stdout = out
	process, err := proc.Start(cmd, filepath.Join(t.TempDir(), "haadmin.log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		process.Kill()
		replies.Close()
	})
	return &reference{requests: requests, replies: replies, lines: bufio.NewReader(replies), process: process}
}

func (r *reference) run(t *testing.T, answer, args string) lab.Result {
	t.Helper()
	fmt.Fprintf(r.requests, "%s\t%s\n", answer, args)
	deadlineErr := r.replies.SetReadDeadline(time.Now().Add(proc.Patience))
	line, err := r.lines.ReadString('\n')
	fields := strings.Split(strings.TrimSpace(line), ",")
	if err := errors.Join(err, deadlineErr); err != nil || len(fields) != 3 {
		t.Fatalf("Apache's haadmin %s answered %q: %v\n%s", args, line, err, proc.Tail(r.process.LogPath, 30))
	}
	code, codeErr := strconv.Atoi(fields[0])
	stdout, outErr := base64.StdEncoding.DecodeString(fields[1])
	stderr, errErr := base64.StdEncoding.DecodeString(fields[2])
	if err := errors.Join(codeErr, outErr, errErr); err != nil {
		t.Fatal(err)
	}
	return lab.Result{ExitCode: code, Stdout: string(stdout), Stderr: string(stderr)}
}
