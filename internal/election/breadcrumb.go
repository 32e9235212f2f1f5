package election

import (
	"context"
	"errors"
	"path"

	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/zookeeper"
)

// ReadBreadcrumb asks ZooKeeper and DNS afresh. It returns nil if there is no breadcrumb,
// and the NameNode's address as the breadcrumb has it, if that can be read.
func (e *Election) ReadBreadcrumb(ctx context.Context) (crumb *failover.Znode[failover.NodeInfo], address string, err error) {
	session, err := e.current()
	if err != nil {
		return nil, "", err
	}
	data, stat, err := session.Get(ctx, path.Join(e.config.Dir, failover.CrumbZnode))
	if errors.Is(err, zookeeper.ErrNoNode) {
		return nil, "", nil
	}
	if err != nil {
		return nil, "", err
	}
	nodes := newNodeInfos(e.config) // The watch's own remembers its last verdict, and is not for sharing.
	info, _, _ := nodes.parse(data)
	if info.Hostname != "" {
		address = addressOf(info).String()
	}
	return &failover.Znode[failover.NodeInfo]{Stat: statOf(stat), Value: nodes.examine(ctx, data)}, address, nil
}

// RemoveBreadcrumb deletes it, and posts BreadcrumbRemoved.
func (e *Election) RemoveBreadcrumb(ctx context.Context, a failover.RemoveBreadcrumb) {
	ctx, cancel := context.WithTimeout(ctx, a.Within)
	defer cancel()
	if err := e.deleteBreadcrumb(ctx, a.Version); err != nil {
		e.post(failover.BreadcrumbRemoved{Request: a.Request, Problem: err.Error()})
		return
	}
	codes.BreadcrumbRepaired.Log(e.config.Log, "removed the breadcrumb, which "+a.Flaw, "by", a.By)
	e.post(failover.BreadcrumbRemoved{Request: a.Request})
}

func (e *Election) deleteBreadcrumb(ctx context.Context, version int32) error {
	session, err := e.current()
	if err != nil {
		return err
	}
	_, err = session.Multi(ctx, zookeeper.Delete(path.Join(e.config.Dir, failover.CrumbZnode), version))
	return err
}
