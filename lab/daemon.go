package lab

import (
	"path/filepath"

	"zkfc/internal/testkit/proc"
	"zkfc/lab/hadoop"
)

// Daemon is a JournalNode or a DataNode.
type Daemon struct {
	Name    string
	Addr    string // Of its RPC server.
	ConfDir string
	DataDir string
	LogPath string

	cluster   *Cluster
	mainClass string
	conf      Conf
	process   *proc.Process
}

// planDaemon gives each of addressKeys a port; the first is the RPC server's.
func (c *Cluster) planDaemon(name, mainClass, dirKey string, addressKeys ...string) (*Daemon, error) {
	dir := filepath.Join(c.Dir, name)
	d := &Daemon{
		Name: name, ConfDir: filepath.Join(dir, "conf"), DataDir: filepath.Join(dir, "data"),
		LogPath: filepath.Join(dir, "daemon.log"), cluster: c, mainClass: mainClass,
	}
	d.conf = Conf{dirKey: d.DataDir, "dfs.datanode.hostname": c.ServicesIP()}
	for _, key := range addressKeys {
		port, err := proc.FreePort()
		if err != nil {
			return nil, err
		}
		d.conf[key] = hostPort(c.ServicesIP(), port)
	}
	d.Addr = d.conf[addressKeys[0]]
	return d, nil
}

func (c *Cluster) planJournalNode(name string) (*Daemon, error) {
	return c.planDaemon(name, hadoop.JournalNode, "dfs.journalnode.edits.dir",
		"dfs.journalnode.rpc-address", "dfs.journalnode.http-address")
}

func (c *Cluster) planDataNode(name string) (*Daemon, error) {
	return c.planDaemon(name, hadoop.DataNode, "dfs.datanode.data.dir",
		"dfs.datanode.ipc.address", "dfs.datanode.address", "dfs.datanode.http.address")
}

func (d *Daemon) launch() (err error) {
	if !d.process.Running() {
		d.process, err = proc.Start(d.cluster.Java(d.cluster.Dist, d.ConfDir, d.mainClass), d.LogPath)
	}
	return err
}

// Start starts the daemon unless it is running, and waits until it listens.
func (d *Daemon) Start() error {
	if err := d.launch(); err != nil {
		return err
	}
	return d.process.WaitReady(d.Name, proc.Listening(d.Addr))
}

// Kill ends the daemon at once.
func (d *Daemon) Kill() { d.process.Kill() }
