package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/stockclient"
	"zkfc/lab/writer"
)

// floor is the contender that has no controller.
const floor = "floor"

var tuned = map[lab.Controller]lab.Conf{lab.Apache: lab.ApacheTuned, lab.Ours: lab.OursTuned}

// rig is a cluster on which the same node always fails. The survivor's JVM thus
// lives throughout, and is equally warm for every contender.
type rig struct {
	cluster          *lab.Cluster
	victim, survivor *lab.Node
	options          ipc.ClientOptions
	services         map[*lab.Node]*ipc.Client
	client           *stockclient.Client // Paused between runs. Nil at first, and after it has hung.
	nextTail         time.Time           // When the survivor will read new edits, on a cluster that runs the backlog row.
}

func newRig(b batch) (*rig, error) {
	options := lab.Options{Controller: lab.None, Kerberos: b.Kerberos, Isolated: b.isolated(), StockJVMs: true}
	options.ZooKeeper.Size = 3
	if b.Journal == "qjm" {
		options.JournalNodes = 1
	}
	if b.has("backlog") {
		options.Conf = lab.Conf{"dfs.ha.tail-edits.period": fmt.Sprint(tailPeriod.Milliseconds(), "ms")}
	}
	c, err := lab.Start(options)
	if err != nil {
		return nil, err
	}
	r := &rig{cluster: c, victim: c.Nodes[0], survivor: c.Nodes[1], services: map[*lab.Node]*ipc.Client{}}
	// The JVMs that start from here on live for seconds, and are quickest without the optimizing compiler.
	c.Dist = c.Dist.WithFlags("-XX:TieredStopAtLevel=1")
	c.Options.NameNodeFlags = strings.Fields(*victimFlags)
	if r.options, err = writer.ClientOptions(c); err == nil {
		r.redial()
		err = r.warm()
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// redial drops connections that a lost host may have left half open.
func (r *rig) redial() {
	for _, n := range r.cluster.Nodes {
		if old := r.services[n]; old != nil {
			old.Close()
		}
		r.services[n] = ipc.NewClient(n.ServiceAddr, ha.ServiceProtocol, r.options)
	}
}

func (r *rig) close() {
	r.dropClient()
	for _, client := range r.services {
		client.Close()
	}
	r.cluster.Close()
}

func (r *rig) call(n *lab.Node, method func(ha.Service, context.Context, ha.Source) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), proc.Patience)
	defer cancel()
	return method(ha.NewService(r.services[n]), ctx, ha.ByZKFC)
}

func (r *rig) promote(n *lab.Node) error { return r.call(n, ha.Service.TransitionToActive) }
func (r *rig) demote(n *lab.Node) error  { return r.call(n, ha.Service.TransitionToStandby) }

// install makes the victim active under the contender, and the survivor ready.
func (r *rig) install(s *Sample) error {
	if s.Contender == floor {
		return r.promote(r.victim)
	}
	kind := lab.Controller(s.Contender)
	conf := lab.Conf{}
	if s.Settings == "tuned" {
		maps.Copy(conf, tuned[kind])
	}
	if kind == lab.Ours {
		maps.Copy(conf, oursConf)
	}
	if err := r.forgetElections(); err != nil {
		return err
	}
	// The NameNodes never see these settings: they have read theirs already.
	defer func() {
		for _, n := range r.cluster.Nodes {
			_ = lab.WriteConfDir(n.ConfDir, n.Conf())
		}
	}()
	for _, n := range r.cluster.Nodes {
		all := n.Conf()
		maps.Copy(all, conf)
		if err := lab.WriteConfDir(n.ConfDir, all); err != nil {
			return err
		}
	}
	if err := r.victim.StartController(kind); err != nil {
		return err
	}
	if err := r.victim.WaitState(lab.Active); err != nil {
		return err
	}
	return r.startStandby(kind)
}

func (r *rig) startStandby(kind lab.Controller) error {
	ready, logged := r.survivor.Ready, len(r.survivor.ControllerLog())
	if kind == lab.Apache {
		ready = func() error {
			if !strings.Contains(r.survivor.ControllerLog()[logged:], "to standby state") {
				return errors.New("it has not joined the election")
			}
			return nil
		}
	}
	if err := r.survivor.StartController(kind); err != nil {
		return err
	}
	return proc.WaitFor("the standby's controller", proc.Patience, ready)
}

// forgetElections spares a contender the locks and leases of the one before.
func (r *rig) forgetElections() error {
	formatter := lab.Apache
	if slices.Contains(contenders.values(), string(lab.Ours)) {
		formatter = lab.Ours // It starts sooner.
	}
	if r.victim.SharedDir != "" {
		if err := os.RemoveAll(filepath.Join(r.victim.SharedDir, "zkfc")); err != nil {
			return err
		}
	}
	return r.victim.ZKFC(formatter, "", "-formatZK", "-force").Err
}

// clear removes the controllers. It leaves the victim standby or dead, and the survivor in either role.
func (r *rig) clear(victimFailed bool) error {
	if victimFailed {
		r.victim.KillNameNode()
	}
	r.victim.KillController()
	if err := r.survivor.StopController(); err != nil || !r.cluster.Options.Isolated {
		return err
	}
	return r.victim.Heal()
}

// restore leaves two standbys. It ends by taking the survivor through both roles, which starts its tail period anew.
func (r *rig) restore(checkpoint bool) error {
	if !r.victim.NameNodeRunning() {
		r.redial()
		if err := r.victim.StartNameNode(); err != nil {
			return err
		}
	}
	if checkpoint {
		err := errors.Join(r.demote(r.survivor), r.promote(r.victim), writer.Checkpoint(r.victim, r.options), r.demote(r.victim))
		if err != nil {
			return err
		}
	}
	err := errors.Join(r.promote(r.survivor), r.demote(r.survivor))
	r.nextTail = time.Now().Add(*tailPeriod)
	return err
}
