package rehearse

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"golang.org/x/sys/unix"

	"zkfc/internal/fence"
	"zkfc/internal/settings"
	"zkfc/internal/terminal"
	"zkfc/sharededits"
)

// slowMount is the time for a few round trips beyond which a takeover would feel it.
const slowMount = 250 * time.Millisecond

// mountProbe opens nothing but current/VERSION, in the way that takes no NFSv4 delegation.
func mountProbe(local *settings.Local, nameNodes func() *sharededits.Identity) *probe {
	dir := local.Journal.Dir
	return &probe{check: CheckMount, subject: "the shared directory " + dir, run: func(context.Context) (f Findings) {
		const remedy = "Mount the shared edits there, and check dfs.namenode.shared.edits.dir."
		mount, err := sharededits.Mount(dir)
		if err != nil {
			f.Add(Critical, CheckMount, fmt.Sprintf("the shared directory cannot be used: %v", err), remedy)
			return f
		}
		f.judgeMount(mount)
		f.checkPause(thisHost, mount, local)
		began := time.Now()
		identity, err := sharededits.ReadIdentity(dir)
		took := time.Since(began)
		switch want := nameNodes(); {
		case err != nil:
			f.Add(Critical, CheckMount, err.Error(), remedy)
			return f
		case want != nil && !identity.Same(*want):
			f.Add(Critical, CheckMount, fmt.Sprintf("%s belongs to %v, but the NameNode to %v", dir, identity, *want), remedy)
		case took > slowMount:
			f.Add(Warning, CheckMount, fmt.Sprintf("reading %s took %s", dir, terminal.Duration(took)),
				"Every write and every takeover waits for this mount. Look at the load on the NFS server and the network.")
		default:
			f.OK(CheckMount, "%s holds %v and answers in %s", dir, identity, terminal.Duration(took))
		}
		f.checkWritable(dir)
		return f
	}}
}

func (f *Findings) checkWritable(dir string) {
	// Recalling a delegation is an open for writing, so seen_txid counts too.
	for _, name := range []string{"", "current", "current/seen_txid"} {
		path := filepath.Join(dir, name)
		if err := unix.Access(path, unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
			f.Add(Critical, CheckMount, fmt.Sprintf("%s is not writable: %v", path, err),
				"Mount it read-write, and run the controller as the NameNode's user, with the same uid on every host.")
			return
		}
	}
}

func (f *Findings) judgeMount(mount sharededits.MountInfo) {
	if !mount.IsNFS() {
		f.OK(CheckMount, "%s is %s, not NFS: it must be the very same file system on every node", mount.Point, mount.Type)
		return
	}
	for _, bad := range []struct{ option, harm, better string }{
		{"soft", "a short outage of the server makes the NameNode drop the directory or exit", "hard"},
		{"softerr", "a short outage of the server makes the NameNode drop the directory or exit", "hard"},
		{"nocto", "a standby may read a stale edit log", "cto"},
	} {
		if _, set := mount.Option(bad.option); set {
			f.Add(Warning, CheckMount, fmt.Sprintf("%s is mounted %s: %s", mount.Point, bad.option, bad.harm), "Mount it with the option "+bad.better+".")
		}
	}
	if protocol, _ := mount.Option("proto"); protocol == "udp" || protocol == "udp6" {
		f.Add(Warning, CheckMount, mount.Point+" is mounted over UDP, which can corrupt large writes", "Mount it with the option proto=tcp.")
	}
	if mount.HasDelegations() {
		f.OK(CheckMount, "%s is NFSv4: standbys recall delegations after each roll, so that a dead host's cannot stall a takeover", mount.Source)
	} else {
		f.OK(CheckMount, "%s is NFSv3, which has no delegations", mount.Source)
	}
}

var thisHost = os.DirFS("/")

// signsOfAGuest are what files say on a virtual machine. Only x86 has the processor's flag.
var signsOfAGuest = map[string]*regexp.Regexp{
	"proc/cpuinfo":                  regexp.MustCompile(`(?m)^flags.* hypervisor\b`),
	"sys/class/dmi/id/product_name": regexp.MustCompile(`Virtual|VMware|KVM|QEMU|OpenStack|Compute Engine`),
}

func isVirtual(host fs.FS) bool {
	for path, sign := range signsOfAGuest {
		if text, err := fs.ReadFile(host, path); err == nil && sign.Match(text) {
			return true
		}
	}
	return false
}

// fencedFirst reports that no takeover from a lost host goes ahead until a method that does something has succeeded.
func fencedFirst(local *settings.Local) bool {
	fencing, err := local.Self.Fencing()
	if err != nil || !local.WaitForFencing {
		return false
	}
	fencer, err := fence.Parse(fencing.Methods.Text)
	return err == nil && fencer.HasReal() && !fencer.HasNoOp()
}

// checkPause warns where nothing stops a host that wakes with its lease still running.
func (f *Findings) checkPause(host fs.FS, mount sharededits.MountInfo, local *settings.Local) {
	if !mount.IsNFS() || mount.CanFence() || fencedFirst(local) || !isVirtual(host) {
		return
	}
	f.Add(Warning, CheckMount, "this is a virtual machine on NFSv4: if it is paused with its clock for longer than the lease, "+
		"its NameNode can wake after a takeover and acknowledge writes that are lost",
		"Mount "+mount.Point+" with vers=3 on every NameNode's host. Or list in dfs.ha.fencing.methods only a method "+
			"that powers the machine off, and set ha.fencing.wait-for-methods to true.")
}
