// Package ensemble runs real ZooKeeper servers.
package ensemble

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"zkfc/internal/testkit/proc"
	"zkfc/lab/hadoop"
)

// Options describes an ensemble. Only Dir is required.
type Options struct {
	Dir      string        // For data and logs.
	Dist     *hadoop.Dist  // Supplies the jars; default hadoop.Fetch("").
	Size     int           // Default 1.
	Host     string        // The address to listen on; default 127.0.0.1.
	Tick     time.Duration // Default 2s. Sessions last from 2 to 20 ticks.
	Config   []string      // More lines for zoo.cfg.
	JVMFlags []string
	// SecurePort also gives each server a TLS port. Config or JVMFlags must
	// then name the Netty connection factory and the key stores.
	SecurePort bool
}

// Ensemble is a set of servers that form one quorum.
type Ensemble struct {
	Servers []*Server
}

// Start returns once every server serves clients.
func Start(o Options) (*Ensemble, error) {
	e, err := Launch(o)
	if err != nil {
		return nil, err
	}
	if err := e.WaitServing(); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// Launch is Start without the wait.
func Launch(o Options) (*Ensemble, error) {
	if o.Dir == "" {
		return nil, errors.New("ensemble.Options.Dir is not set")
	}
	o.Size, o.Host, o.Tick = cmp.Or(o.Size, 1), cmp.Or(o.Host, "127.0.0.1"), cmp.Or(o.Tick, 2*time.Second)
	if o.Dist == nil {
		var err error
		if o.Dist, err = hadoop.Fetch(""); err != nil {
			return nil, err
		}
	}
	shared := []string{
		fmt.Sprint("tickTime=", o.Tick.Milliseconds()), "initLimit=30", "syncLimit=5", "maxClientCnxns=0",
		"admin.enableServer=false", "4lw.commands.whitelist=*", "preAllocSize=1024", "clientPortAddress=" + o.Host,
	}
	e := &Ensemble{}
	for id := 1; id <= o.Size; id++ {
		ports, err := proc.FreePorts(4)
		if err != nil {
			return nil, err
		}
		s := &Server{
			ID: id, Addr: net.JoinHostPort(o.Host, strconv.Itoa(ports[0])), Dir: filepath.Join(o.Dir, fmt.Sprint("zk", id)),
			dist: o.Dist.WithFlags(o.JVMFlags...), config: []string{fmt.Sprint("clientPort=", ports[0])},
		}
		if o.SecurePort {
			s.SecureAddr = net.JoinHostPort(o.Host, strconv.Itoa(ports[1]))
			s.config = append(s.config, "secureClientPortAddress="+o.Host, fmt.Sprint("secureClientPort=", ports[1]))
		}
		if o.Size > 1 {
			shared = append(shared, fmt.Sprintf("server.%d=%s:%d:%d", id, o.Host, ports[2], ports[3]))
		}
		e.Servers = append(e.Servers, s)
	}
	for _, s := range e.Servers {
		s.config = append(append(s.config, shared...), o.Config...)
		if err := s.Start(); err != nil {
			e.Close()
			return nil, err
		}
	}
	return e, nil
}

// Addrs lists the servers' client addresses.
func (e *Ensemble) Addrs() []string {
	var addrs []string
	for _, s := range e.Servers {
		addrs = append(addrs, s.Addr)
	}
	return addrs
}

// Quorum is the value for ha.zookeeper.quorum.
func (e *Ensemble) Quorum() string { return strings.Join(e.Addrs(), ",") }

// WaitServing waits until every running server serves clients.
func (e *Ensemble) WaitServing() error {
	for _, s := range e.Servers {
		if s.process == nil {
			continue
		}
		if err := s.process.WaitReady("ZooKeeper at "+s.Addr, func() error { _, err := s.Mode(); return err }); err != nil {
			return err
		}
	}
	return nil
}

// Leader waits for a server that leads, or stands alone.
func (e *Ensemble) Leader() (*Server, error) {
	var leader *Server
	err := proc.WaitFor("a ZooKeeper leader", proc.Patience, func() error {
		for _, s := range e.Servers {
			if mode, _ := s.Mode(); mode == "leader" || mode == "standalone" {
				leader = s
				return nil
			}
		}
		return errors.New("no server leads")
	})
	return leader, err
}

// Stop kills every server and keeps the data.
func (e *Ensemble) Stop() {
	for _, s := range e.Servers {
		s.Stop()
	}
}

// Start starts the servers that are stopped and waits until all serve.
func (e *Ensemble) Start() error {
	for _, s := range e.Servers {
		if err := s.Start(); err != nil {
			return err
		}
	}
	return e.WaitServing()
}

// Wipe stops every server and deletes its data. Start brings them back empty.
func (e *Ensemble) Wipe() error {
	e.Stop()
	for _, s := range e.Servers {
		if err := s.Wipe(); err != nil {
			return err
		}
	}
	return nil
}

// Close ends the ensemble.
func (e *Ensemble) Close() { e.Stop() }
