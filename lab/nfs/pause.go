package nfs

import (
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"zkfc/internal/testkit/proc"
)

// A guest's clock is this machine's, so after SIGSTOP and SIGCONT alone it would
// jump ahead, and its guard would act. This library holds it still.
//
//go:embed stillclock/stillclock.c
var stillClockSource string

func (c *Cluster) stillClock() string { return filepath.Join(c.Dir, "stillclock.so") }

func (c *Cluster) buildStillClock() error {
	return proc.Run(exec.Command("gcc", "-std=c2x", "-O2", "-shared", "-fPIC", "-o", c.stillClock(), "-x", "c", "-"), stillClockSource).Err
}

func (g *Guest) pausedFile() string { return filepath.Join(g.Dir, "paused") }

// recordPaused changes the file in place, because the guest's kernel has it mapped.
func (g *Guest) recordPaused(total time.Duration) error {
	file, err := os.OpenFile(g.pausedFile(), os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	g.pausedFor = total
	return errors.Join(binary.Write(file, binary.NativeEndian, total), file.Close())
}

// Pause stops the whole guest, and its clocks with it, until Resume.
// All its programs run only when its kernel lets them.
func (g *Guest) Pause() error {
	if err := g.kernel.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	err := proc.WaitFor(g.Name+" to stop", proc.Patience, func() error {
		stat, err := proc.ReadStat(g.kernel.Pid())
		if err == nil && stat.State != 'T' {
			return fmt.Errorf("its state is %c", stat.State)
		}
		return err
	})
	g.pausedAt = time.Now()
	return err
}

// Resume undoes Pause. The guest's wall clock stays behind until its next boot.
func (g *Guest) Resume() error {
	if err := g.recordPaused(g.pausedFor + time.Since(g.pausedAt)); err != nil {
		return err
	}
	return g.kernel.Signal(syscall.SIGCONT)
}

// Uptime reads the guest's CLOCK_BOOTTIME, by which its lease runs.
func (g *Guest) Uptime() (time.Duration, error) {
	text, err := g.Shell("cat /proc/uptime")
	if err != nil {
		return 0, err
	}
	seconds, _, _ := strings.Cut(text, " ")
	return time.ParseDuration(seconds + "s")
}

// HoldController stops the processes of the node's controller until the next boot. The guest's
// kernel still stops the NameNode at the end of the lease.
func (n *Node) HoldController() error {
	_, err := n.Shell("kill -STOP %[1]d $(cat /proc/%[1]d/task/*/children)", n.controllerPid)
	return err
}
