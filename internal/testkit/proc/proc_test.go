package proc

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

const parentVar = "PROC_TEST_PARENT"

func TestGrandchildrenDieWithAKilledLab(t *testing.T) {
	if os.Getenv(parentVar) != "" {
		child := exec.Command("sh", "-c", "sleep 600 & read -r go; echo $!; wait")
		child.Stdout = os.Stdout
		release, _ := child.StdinPipe()
		p, err := Start(child, os.DevNull)
		if err != nil {
			t.Fatal(err)
		}
		_ = release.Close() // The pid is told only once Start has returned.
		t.Fatal(p.Wait())
	}
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), parentVar+"=1")
	output, _ := parent.StdoutPipe()
	p, err := Start(parent, os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Kill()
	var grandchild int
	if _, err := fmt.Fscan(bufio.NewReader(output), &grandchild); err != nil {
		t.Fatal(err)
	}
	if err := p.Signal(syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	if err := WaitFor("the grandchild's end", Patience, func() error {
		if stat, err := ReadStat(grandchild); err == nil && stat.State != 'Z' {
			return errors.New("it lives")
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func TestRunEndsACommandThatPrintsWithoutEnd(t *testing.T) {
	if r := Run(exec.Command("yes"), ""); len(r.Stdout) != MaxOutput || r.ExitCode != -1 || r.Err == nil {
		t.Errorf("%d bytes, exit code %d", len(r.Stdout), r.ExitCode)
	}
}

func TestRunReportsInputOutputAndExitCode(t *testing.T) {
	r := Run(exec.Command("sh", "-c", "cat; echo bad >&2; exit 3"), "given")
	if r.Stdout != "given" || r.Stderr != "bad\n" || r.ExitCode != 3 || r.Err == nil {
		t.Errorf("%+v", r)
	}
}
