package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"zkfc/internal/hadoop/namenode"
	"zkfc/internal/testkit/proc"
	"zkfc/internal/zookeeper"
	"zkfc/lab/writer"
)

// Servers in production have long compiled their hot paths. These counts get a new JVM there.
const (
	zooKeeperRounds  = 400 // By each of zooKeeperClients.
	zooKeeperClients = 12
	jmxRequests      = 3000
	handovers        = 20 // There and back.
)

// warm readies a new cluster for all contenders alike, and leaves the survivor active.
func (r *rig) warm() error {
	if err := errors.Join(r.warmServers(), r.warmNameNodes(), r.promote(r.survivor), r.addSegments()); err != nil {
		return err
	}
	if *victimFlags != "" {
		r.victim.KillNameNode() // Its next start takes the flags.
	}
	return nil
}

func (r *rig) warmNameNodes() error {
	w, err := writer.Start(r.cluster)
	if err != nil {
		return err
	}
	defer w.Stop()
	for range handovers {
		for _, n := range r.cluster.Nodes {
			if err := r.promote(n); err != nil {
				return err
			}
			if _, err := w.WaitAck(n, time.Now()); err != nil {
				return err
			}
			if err := r.demote(n); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *rig) addSegments() (err error) {
	client := namenode.NewClient(r.survivor.ServiceAddr, r.options)
	defer client.Close()
	for i := 0; i < *segments && err == nil; i++ {
		_, err = client.RollEdits(context.Background())
	}
	return err
}

// warmServers exercises ZooKeeper and the survivor's web server.
func (r *rig) warmServers() error {
	ctx, cancel := context.WithTimeout(context.Background(), proc.Patience)
	defer cancel()
	var work errgroup.Group
	servers := r.cluster.ZooKeeper.Addrs()
	for i := range zooKeeperClients {
		work.Go(func() error { return warmZooKeeper(ctx, servers[i%len(servers)], fmt.Sprint("/warm-", i)) })
	}
	work.Go(func() (err error) {
		for i := 0; i < jmxRequests && err == nil; i++ {
			err = r.survivor.JMX("NameNodeInfo", "NameDirStatuses", new(string))
		}
		return err
	})
	return work.Wait()
}

func warmZooKeeper(ctx context.Context, server, dir string) error {
	session, err := zookeeper.Dial(ctx, zookeeper.Config{Servers: []string{server}, SessionTimeout: 30 * time.Second,
		ACL: []zookeeper.ACL{{Perms: zookeeper.PermAll, Scheme: "world", ID: "anyone"}}})
	if err != nil {
		return err
	}
	defer session.Close()
	lock := dir + "/lock"
	_, err = session.Multi(ctx, zookeeper.Create(dir, nil))
	go session.Watch(ctx, dir, nil, func(zookeeper.Snapshot) {}) //nolint:errcheck // It ends with the session.
	for i := 0; i < zooKeeperRounds && err == nil; i++ {
		_, taken := session.Multi(ctx, zookeeper.CreateEphemeral(lock, nil), zookeeper.Set(lock, nil, zookeeper.AnyVersion))
		_, freed := session.Multi(ctx, zookeeper.Delete(lock, zookeeper.AnyVersion))
		err = errors.Join(taken, freed)
	}
	return err
}
