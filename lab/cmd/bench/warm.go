package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"zkfc/internal/zookeeper"
	"zkfc/lab/proc"
)

// Servers in production have long compiled their hot paths. These counts get a new JVM there.
const (
	zooKeeperRounds  = 400 // By each of zooKeeperClients.
	zooKeeperClients = 12
	jmxRequests      = 3000
)

// warmServers exercises ZooKeeper and the survivor's web server, once, for all contenders.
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
