package lab

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"zkfc/internal/testkit/proc"
	"zkfc/lab/hadoop"
)

// Result is how a command ended.
type Result = proc.Result

var apacheClass = map[string]string{"zkfc": hadoop.ZKFC, "haadmin": hadoop.HAAdmin}

var builds sync.Map // From a program's name to the function that builds it once.

// Binary returns the path of "zkfc" or "haadmin": in $ZKFC_BIN if that is set,
// else built from this checkout, once in each run.
func Binary(name string) (string, error) {
	if dir := os.Getenv("ZKFC_BIN"); dir != "" {
		return filepath.Abs(filepath.Join(dir, name))
	}
	build, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) {
		dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "zkfc").Output()
		if err != nil {
			return "", fmt.Errorf("finding the checkout: %w", err)
		}
		root := strings.TrimSpace(string(dir))
		return filepath.Join(root, "bin", name), hadoop.Run(exec.Command("make", "-s", "-C", root, "bin/"+name))
	}))
	return build.(func() (string, error))()
}

// Java prepares a JVM as the cluster runs them. dist is c.Dist or derived from it.
func (c *Cluster) Java(dist *hadoop.Dist, confDir, mainClass string, args ...string) *exec.Cmd {
	cmd := dist.Command(confDir, mainClass, args...)
	cmd.Env = append(cmd.Env, c.Env(confDir)...)
	return cmd
}

// Env is what a program needs in its environment to use the cluster.
func (c *Cluster) Env(confDir string) []string {
	env := []string{"HADOOP_CONF_DIR=" + confDir}
	if c.Options.HostNames {
		env = append(env, "RES_OPTIONS=timeout:1") // Lets JVMs ask DNS, which here is the lab's.
	}
	return slices.Concat(env, c.Options.Env)
}

// program prepares "zkfc" or "haadmin" of either kind.
func (c *Cluster) program(kind Controller, name, confDir string, args ...string) (*exec.Cmd, error) {
	switch cmp.Or(kind, Ours) {
	case Apache:
		return c.Java(c.Dist, confDir, apacheClass[name], args...), nil
	case Ours:
		path := filepath.Join(c.Options.BinDir, name)
		if c.Options.BinDir == "" {
			var err error
			if path, err = Binary(name); err != nil {
				return nil, err
			}
		}
		cmd := exec.Command(path, args...)
		cmd.Env = append(os.Environ(), c.Env(confDir)...)
		return cmd, nil
	default:
		return nil, errors.New("there is no " + name + " of the kind " + string(kind))
	}
}

// HAAdminCommand prepares our or Apache's haadmin on a client host.
func (c *Cluster) HAAdminCommand(kind Controller, args ...string) (*exec.Cmd, error) {
	return c.program(kind, "haadmin", c.ConfDir, args...)
}

// HAAdmin runs our or Apache's haadmin on a client host.
func (c *Cluster) HAAdmin(kind Controller, stdin string, args ...string) Result {
	cmd, err := c.HAAdminCommand(kind, args...)
	if err != nil {
		return Result{ExitCode: -1, Err: err}
	}
	return proc.Run(cmd, stdin)
}

// DFSAdmin runs Apache's dfsadmin on a client host.
func (c *Cluster) DFSAdmin(args ...string) Result {
	return proc.Run(c.Java(c.Dist, c.ConfDir, hadoop.DFSAdmin, args...), "")
}

// HAAdmin runs our or Apache's haadmin on the node.
func (n *Node) HAAdmin(kind Controller, stdin string, args ...string) Result {
	return n.run(kind, "haadmin", stdin, args)
}

// ZKFC runs our or Apache's zkfc on the node to its end, as for -formatZK.
func (n *Node) ZKFC(kind Controller, stdin string, args ...string) Result {
	return n.run(kind, "zkfc", stdin, args)
}

func (n *Node) run(kind Controller, name, stdin string, args []string) Result {
	cmd, err := n.cluster.program(kind, name, n.ConfDir, args...)
	if err != nil {
		return Result{ExitCode: -1, Err: err}
	}
	return proc.Run(n.OnHost(cmd), stdin)
}
