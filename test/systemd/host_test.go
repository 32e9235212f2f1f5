//go:build integration && privileged

package systemd

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"zkfc/internal/status"
	"zkfc/internal/testkit"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/hadoop"
	"zkfc/lab/systemd"
)

const (
	controller = "zkfc.service"
	nameNode   = "hadoop-hdfs-namenode.service"
)

func TestMain(m *testing.M) {
	lab.EnterSandbox()
	os.Exit(m.Run())
}

var must = testkit.Must

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

// host is a node whose NameNode and controller are run by its own systemd.
type host struct {
	*systemd.System
	node *lab.Node
}

// startHosts returns two hosts whose units have been started.
func startHosts(t *testing.T) (*lab.Cluster, []host) {
	// The writer runs as root, which is not the NameNodes' user here.
	conf := lab.Conf{"dfs.permissions.superusergroup": "root"}
	c := lab.StartTest(t, lab.Options{Isolated: true, NoNameNodes: true, Conf: conf})
	must(t, c.Nodes[0].ZKFC(lab.Ours, "", "-formatZK").Err)
	must(t, os.Chmod(c.Dir, 0o755))
	giveAway(t, c.SharedDir(c.Nameservice()))
	var hosts []host
	for _, n := range c.Nodes {
		giveAway(t, n.Dir)
		h := boot(t, c, n)
		h.systemctl(t, "start", nameNode, controller)
		hosts = append(hosts, h)
	}
	return c, hosts
}

func giveAway(t *testing.T, dir string) {
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, systemd.UID, systemd.UID)
	}))
}

// boot installs the unit unchanged. Only its log is sent elsewhere, as there is no journal.
func boot(t *testing.T, c *lab.Cluster, n *lab.Node) host {
	program, err := lab.Binary("zkfc")
	must(t, err)
	cache, err := hadoop.CacheDir()
	must(t, err)
	system, err := systemd.Boot(systemd.Options{
		Dir: filepath.Join(c.Dir, "systemd-"+n.Name), OnHost: n.OnHost,
		ReadOnly: []string{cache, c.Dist.JavaHome},
		Writable: []string{n.Dir, n.SharedDir},
		Files: map[string]string{
			"/usr/bin/zkfc":                    read(t, program),
			systemd.UnitDir + "/" + controller: read(t, "../../deploy/systemd/zkfc.service"),
			systemd.UnitDir + "/" + nameNode:   nameNodeUnit(c, n),
			"/etc/default/zkfc":                "HADOOP_CONF_DIR=" + n.ConfDir + "\n",
			"/etc/resolv.conf":                 read(t, "/etc/resolv.conf"), // The sandbox's, which names the lab's servers.

			"/etc/systemd/system/zkfc.service.d/log.conf": "[Service]\nStandardOutput=append:" + n.ControllerLogPath() + "\n",
		},
	})
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("--- %s systemd\n%s", n, proc.Tail(system.LogPath, 30))
		}
		must(t, system.Close())
	})
	return host{system, n}
}

// nameNodeUnit leaves stopping to systemd's defaults: SIGTERM, then at once SIGCONT.
func nameNodeUnit(c *lab.Cluster, n *lab.Node) string {
	java := c.Java(c.Dist, n.ConfDir, hadoop.NameNode)
	unit := fmt.Sprintf("[Service]\nUser=%s\nExecStart=%s\nSuccessExitStatus=143\nStandardOutput=append:%s\n",
		systemd.User, quote(java.Args...), n.NameNodeLogPath())
	for _, variable := range java.Env[len(os.Environ()):] {
		unit += "Environment=" + quote(variable) + "\n"
	}
	return unit
}

func quote(words ...string) string { return `"` + strings.Join(words, `" "`) + `"` }

func (h host) String() string { return h.node.Name }

func (h host) systemctl(t *testing.T, args ...string) {
	t.Helper()
	must(t, h.Systemctl(args...).Err)
}

func (h host) property(t *testing.T, unit, name string) string {
	t.Helper()
	value, err := h.Property(unit, name)
	must(t, err)
	return value
}

// waitProperty waits until a unit's property has that value.
func (h host) waitProperty(t *testing.T, unit, name, want string) {
	t.Helper()
	must(t, proc.WaitFor(fmt.Sprintf("%s of %s on %s to be %s", name, unit, h, want), proc.Patience, func() error {
		value, err := h.Property(unit, name)
		if err == nil && value != want {
			return fmt.Errorf("it is %s", value)
		}
		return err
	}))
}

// waitChange waits until a unit's property no longer has that value.
func (h host) waitChange(t *testing.T, unit, name, old string) {
	t.Helper()
	must(t, proc.WaitFor(fmt.Sprintf("%s of %s on %s to change", name, unit, h), proc.Patience, func() error {
		value, err := h.Property(unit, name)
		if err == nil && value == old {
			return fmt.Errorf("it is still %s", old)
		}
		return err
	}))
}

// restartBy gives systemctl a command for the controller's unit, and waits for that unit's next run.
func (h host) restartBy(t *testing.T, command ...string) {
	t.Helper()
	run := h.property(t, controller, "InvocationID")
	h.systemctl(t, append(command, controller)...)
	h.waitChange(t, controller, "InvocationID", run)
	h.waitProperty(t, controller, "SubState", "running")
}

// procFile reads a file in /proc of a unit's main process.
func (h host) procFile(t *testing.T, unit, name string) string {
	t.Helper()
	r := h.Run("cat", filepath.Join("/proc", h.property(t, unit, "MainPID"), name))
	must(t, r.Err)
	return r.Stdout
}

// waitState asks the NameNode itself.
func (h host) waitState(t *testing.T, want string) {
	t.Helper()
	must(t, proc.WaitFor(h.node.Name+" to be "+want, proc.Patience, func() error {
		var state string
		if err := h.node.JMX("NameNodeStatus", "State", &state); err != nil || state == want {
			return err
		}
		return fmt.Errorf("it is %s", state)
	}))
}

// settle waits for a guarded active that knows its standby to be ready.
func settle(t *testing.T, hosts []host) (active, standby host) {
	t.Helper()
	must(t, proc.WaitFor("a guarded active and a ready standby", proc.Patience, func() error {
		var statuses [2]status.Status
		for i, h := range hosts {
			if err := h.node.Status(&statuses[i]); err != nil {
				return err
			}
		}
		for i, report := range statuses {
			active, standby = hosts[i], hosts[1-i]
			guarded := report.Serving && report.Lease.Guarded
			if guarded && report.Peers[0].Ready && statuses[1-i].Ready {
				return nil
			}
		}
		return fmt.Errorf("the controllers say %+v", statuses)
	}))
	return active, standby
}
