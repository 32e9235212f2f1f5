package nfs

import (
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// ServerLease is the kernel's default: how long a dead client's delegation
// stalls whoever needs the file.
const ServerLease = 90 * time.Second

// Server is the guest that runs the kernel's NFS server.
type Server struct{ *Guest }

// Path is where the server keeps a file that nodes have under MountPoint.
func (Server) Path(mounted string) string {
	return filepath.Join(diskMount, strings.TrimPrefix(mounted, MountPoint))
}

func (s Server) start() error {
	if err := s.cluster.empty.WriteSharedDir(filepath.Join(s.Dir, "shared")); err != nil {
		return err
	}
	if err := s.boot(); err != nil {
		return err
	}
	// Until both grace periods are over, opens block and no delegation is granted.
	//nolint:misspell // The program is called so.
	_, err := s.Shell(`cp -r %[1]s/shared %[2]s
chown -R %[3]s %[4]s
touch /var/lib/nfs/etab
mount -t nfsd nfsd /proc/fs/nfsd
rpcbind
exportfs -i -o rw,sync,no_subtree_check,root_squash,fsid=0 %[5]s/24:%[4]s
rpc.mountd
rpc.nfsd --lease-time %.0[6]f 8
echo Y >/proc/fs/nfsd/v4_end_grace
echo Y >/proc/fs/lockd/nlm_end_grace`,
		hostMount, s.Path(SharedDir), userName, diskMount, s.cluster.network.IP(0), ServerLease.Seconds())
	return err
}

var delegationLine = regexp.MustCompile(`type: deleg, .*filename: "([^"]*)"`)

// Delegations lists the files on which, by the server's own account, a node
// holds an NFSv4 delegation. Each is named with its directory: "current/VERSION".
func (s Server) Delegations(n *Node) ([]string, error) {
	states, err := s.Shell(`for client in /proc/fs/nfsd/clients/*; do
	if grep -qsF '"%s:' $client/info; then cat $client/states; fi
done`, n.IP)
	var files []string
	for _, match := range delegationLine.FindAllStringSubmatch(states, -1) {
		files = append(files, match[1])
	}
	return files, err
}

// Freeze has every write to the export hang, from one instant until Thaw.
func (s Server) Freeze() error {
	_, err := s.Shell("fsfreeze --freeze %s", diskMount)
	return err
}

// Thaw undoes Freeze.
func (s Server) Thaw() error {
	_, err := s.Shell("fsfreeze --unfreeze %s", diskMount)
	return err
}
