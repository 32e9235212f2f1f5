package nfs

import (
	_ "embed"
	"fmt"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"zkfc/internal/testkit/proc"
	"zkfc/lab/sandbox"
)

const kernel = "linux.uml"

// Where init.sh mounts things in a guest.
const (
	hostMount = "/mnt/host" // Guest.Dir.
	diskMount = "/mnt/disk"
	// MountPoint is where a node has the export.
	MountPoint = "/mnt/nfs"
)

//go:embed init.sh
var initScript []byte

// Guest is a User-Mode Linux machine with one address and one disk.
type Guest struct {
	Name string
	IP   string
	Dir  string // On this machine: logs, and whatever the guest is handed.

	cluster *Cluster
	host    *sandbox.Host
	memory  string
	kernel  *proc.Process
	agent   *rpc.Client

	pausedAt  time.Time
	pausedFor time.Duration // In all, since it booted.
}

// newGuest makes a guest that is switched off. It takes the place of a sandbox
// host on that host's link, so the sandbox routes and blocks its packets.
func (c *Cluster) newGuest(name string, last int, memory string) (*Guest, error) {
	host, err := c.network.AddHost(last)
	if err != nil {
		return nil, err
	}
	g := &Guest{Name: name, IP: host.IP, Dir: filepath.Join(c.Dir, name), cluster: c, host: host, memory: memory}
	c.onClose(g.PowerOff)
	if err := proc.Run(host.Wrap(exec.Command("ip", "-batch", "-")), `address flush dev eth0
tuntap add tap0 mode tap
link add br0 up type bridge
link set eth0 master br0
link set tap0 master br0 up
`).Err; err != nil {
		return nil, err
	}
	if err := os.MkdirAll(g.Dir, 0o755); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(g.Dir, "hosts"), fmt.Appendf(nil, "127.0.0.1 localhost\n%s %s\n", g.IP, name), 0o644); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(g.Dir, "init"), initScript, 0o755); err != nil {
		return nil, err
	}
	return g, proc.Run(exec.Command("mkfs.ext4", "-q", g.disk(), "1G"), "").Err
}

func (g *Guest) disk() string { return filepath.Join(g.cluster.ramDir(), g.Name+".disk") }

// ConsolePath is the log of the guest's kernel.
func (g *Guest) ConsolePath() string { return filepath.Join(g.Dir, "console.log") }

func (g *Guest) boot() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := g.recordPaused(0); err != nil {
		return err
	}
	c := g.cluster
	ip := net.ParseIP(g.IP).To4()
	// Each system call in a guest waits several times for this machine's scheduler, so
	// on a busy machine a guest of ordinary priority stands still for whole leases.
	cmd := exec.Command("nice", "-n", "-10", "env", "LD_PRELOAD="+c.stillClock(), "GUEST_PAUSED="+g.pausedFile(),
		kernel, "mem="+g.memory, "root=/dev/root", "rootfstype=hostfs", "ro", "loglevel=6",
		"con=null", "con0=null,fd:1", "uml_dir="+c.ramDir(), "ubd0="+g.disk(),
		"eth0=tuntap,tap0,"+append(net.HardwareAddr{2, 0}, ip...).String(), "init="+filepath.Join(g.Dir, "init"),
		"GUEST_NAME="+g.Name, "GUEST_IP="+g.IP, "GUEST_GATEWAY="+c.network.Gateway(), "GUEST_DIR="+g.Dir, "GUEST_AGENT="+self)
	cmd.Env = append(os.Environ(), "TMPDIR="+c.ramDir()) // For the file that is its memory.
	if g.kernel, err = proc.Start(g.host.Wrap(cmd), g.ConsolePath()); err != nil {
		return err
	}
	// From an address that no fault cuts off.
	dialer := net.Dialer{Timeout: time.Second, LocalAddr: &net.TCPAddr{IP: net.ParseIP(c.network.IP(controlHost))}}
	return g.kernel.WaitReady(g.Name+" to boot under User-Mode Linux, which needs ptrace", func() error {
		conn, err := dialer.Dial("tcp", net.JoinHostPort(g.IP, agentPort))
		if err == nil {
			g.agent = rpc.NewClient(conn)
		}
		return err
	})
}

// PowerOff ends the guest's kernel at once: it sends no last packet, and what
// it had not written out is lost.
func (g *Guest) PowerOff() {
	g.kernel.Kill()
	if g.agent != nil {
		g.agent.Close()
		g.agent = nil
	}
}

func (g *Guest) call(method string, argument, result any) error {
	if g.agent == nil {
		return fmt.Errorf("%s is switched off", g.Name)
	}
	select {
	case call := <-g.agent.Go("agent."+method, argument, result, nil).Done:
		if call.Error != nil {
			return fmt.Errorf("on %s: %w", g.Name, call.Error)
		}
		return nil
	case <-time.After(proc.Patience):
		return fmt.Errorf("on %s: no end to %v after %s", g.Name, argument, proc.Patience)
	}
}

// Shell runs a script as the guest's root, up to its first failure, and returns its output.
func (g *Guest) Shell(format string, args ...any) (string, error) {
	var output string
	if err := g.call("Shell", fmt.Sprintf(format, args...), &output); err != nil {
		return "", err
	}
	return output, nil
}

// start runs cmd as the unprivileged user, with its output in g.Dir.
func (g *Guest) start(cmd *exec.Cmd, logName string) (pid int, err error) {
	err = g.call("Start", Program{Args: cmd.Args, Env: cmd.Env, Log: filepath.Join(hostMount, logName)}, &pid)
	return pid, err
}
