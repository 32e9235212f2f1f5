package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"zkfc/failover"
	"zkfc/internal/settings"
	"zkfc/internal/status"
	"zkfc/internal/zookeeper"
)

func (f *Findings) checkSession(local *settings.Local, session status.ZooKeeper) {
	asked := local.ZooKeeper.SessionTimeout
	switch {
	case !session.Online:
		f.Add(Critical, CheckZooKeeper, "heartbeats are not committing: "+cmp.Or(session.Problem, "no server with a quorum answers"),
			"An active keeps serving, but this node cannot take over. Bring a majority of the ensemble back, and check ha.zookeeper.quorum and ha.zookeeper.auth.")
	case session.SessionTimeout != 0 && session.SessionTimeout != asked.Duration:
		f.Add(Warning, CheckZooKeeper, fmt.Sprintf("%s asks for %s, but the ensemble grants %s", asked.Key, asked.Duration, session.SessionTimeout),
			"Ask for what is granted, and set the failover time apart from it:", milliseconds(asked.Key, session.SessionTimeout), milliseconds(local.Lease.Key, local.Lease.Duration))
	default:
		f.OK(CheckZooKeeper, "heartbeats commit")
	}
}

func (f *Findings) checkBreadcrumb(view failover.View) {
	if crumb := view.Crumb; crumb != nil && crumb.Value.Problem != "" {
		f.Add(Critical, CheckBreadcrumb, "the breadcrumb "+crumb.Value.Problem+"; that blocks a takeover",
			"A serving zkfc mends it by itself. Otherwise run `haadmin repair-breadcrumb`, with no NameNode active.")
	} else {
		f.OK(CheckBreadcrumb, "no breadcrumb stands in the way")
	}
}

func (h *Host) checkACLs(ctx context.Context) (f Findings) {
	session := h.Session()
	if session == nil {
		return nil // checkSession says so.
	}
	dir := h.Local.ZooKeeper.ElectionZnode
	children, err := session.Children(ctx, dir)
	if err != nil {
		f.Add(Critical, CheckACL, fmt.Sprintf("the election's znodes cannot be listed: %v", err), aclRemedy)
		return f
	}
	for _, child := range append([]string{""}, children...) {
		znode := path.Join(dir, child)
		switch acl, err := session.GetACL(ctx, znode); {
		case errors.Is(err, zookeeper.ErrNoNode):
		case err != nil:
			f.Add(Critical, CheckACL, fmt.Sprintf("the ACL of %s cannot be read: %v", znode, err), aclRemedy)
		default:
			f.judgeACL(znode, child == "", acl, h.ZooKeeper.ACL)
		}
	}
	if len(f) == 0 {
		f.OK(CheckACL, "the znodes under %s have the configured ACL", dir)
	}
	return f
}

const aclRemedy = "Give every node the same ha.zookeeper.acl and ha.zookeeper.auth, then set that ACL with ZooKeeper's `setAcl -R`."

func (f *Findings) judgeACL(znode string, isParent bool, actual, configured []zookeeper.ACL) {
	needed := zookeeper.PermRead | zookeeper.PermWrite
	if isParent {
		needed = zookeeper.PermRead | zookeeper.PermCreate | zookeeper.PermDelete
	}
	var granted zookeeper.Perms
	for _, entry := range actual {
		granted |= entry.Perms
	}
	// The server rewrites "auth" as the creator's identities, and hides digests from those without the admin right.
	literal := len(configured) > 0 && !slices.ContainsFunc(configured, func(a zookeeper.ACL) bool { return a.Scheme == "auth" })
	switch {
	case granted&needed != needed:
		f.Add(Critical, CheckACL, fmt.Sprintf("%s has the ACL %v, but an election needs the rights %v", znode, actual, needed), aclRemedy)
	case literal && !slices.Equal(spelt(actual), spelt(configured)):
		f.Add(Warning, CheckACL, fmt.Sprintf("%s has the ACL %v, not the configured %v", znode, actual, configured), aclRemedy)
	}
}

func spelt(acl []zookeeper.ACL) []string {
	entries := make([]string, len(acl))
	for i, entry := range acl {
		entries[i] = entry.String()
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}
