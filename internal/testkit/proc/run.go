package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// MaxOutput bounds what Run keeps of each stream. A command that prints more is
// killed: Apache's haadmin prompts without end once its input is closed.
const MaxOutput = 4 << 20

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	ExitCode       int // -1 if it did not run to its end.
	// Err is nil only for exit code 0, and holds the output otherwise.
	Err error
}

// Run runs cmd to its end, for Patience at most.
func Run(cmd *exec.Cmd, stdin string) Result {
	overflow := make(chan struct{})
	full := sync.OnceFunc(func() { close(overflow) })
	stdout, stderr := &boundedBuffer{full: full}, &boundedBuffer{full: full}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), stdout, stderr
	cmd.WaitDelay = 10 * time.Second // A descendant may hold the pipes open.
	p, err := Start(cmd, os.DevNull)
	if err != nil {
		return Result{ExitCode: -1, Err: err}
	}
	select {
	case <-p.Done():
		err = p.Wait()
	case <-overflow:
		err = fmt.Errorf("killed after %d bytes of output", MaxOutput)
	case <-time.After(Patience):
		err = errors.New("killed after " + Patience.String())
	}
	_ = p.SignalGroup(syscall.SIGKILL)
	<-p.Done()
	r := Result{Stdout: stdout.text.String(), Stderr: stderr.text.String(), ExitCode: cmd.ProcessState.ExitCode()}
	if err != nil {
		r.Err = fmt.Errorf("%s: %w\n%.4000s%.4000s", strings.Join(cmd.Args, " "), err, r.Stdout, r.Stderr)
	}
	return r
}

type boundedBuffer struct {
	text strings.Builder
	full func()
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	room := MaxOutput - b.text.Len()
	if len(p) > room {
		b.full()
	}
	b.text.Write(p[:min(room, len(p))])
	return len(p), nil
}
