package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/go-zookeeper/zk"
)

// maxDeleteTries bounds how often DeleteTree empties a znode that others keep refilling.
const maxDeleteTries = 5

// EnsurePath creates dir and its missing ancestors. With resetACLs, those that
// exist get the configured ACL too, as under Apache's -formatZK.
// It is not atomic, and can be repeated after a failure.
func (s *Session) EnsurePath(ctx context.Context, dir string, resetACLs bool) error {
	if err := ValidatePath(dir); err != nil || dir == "/" {
		return err
	}
	parent := path.Dir(dir)
	if err := s.EnsurePath(ctx, parent, resetACLs); err != nil {
		return err
	}
	// Look first: a create needs rights on the parent even if the znode exists.
	exists, err := s.Exists(ctx, dir)
	if err != nil {
		return err
	}
	if !exists {
		_, err := s.Multi(ctx, Create(dir, nil))
		if errors.Is(err, ErrNoNode) && parent == "/" {
			return fmt.Errorf("the chroot %s does not exist; create it first: %w", s.cfg.Chroot, err)
		}
		if !errors.Is(err, ErrNodeExists) {
			return err
		}
	}
	if resetACLs {
		_, err = call(ctx, s, "set the ACL of", dir, func(full string) (*zk.Stat, error) {
			return s.conn.SetACL(full, s.libraryACL(), AnyVersion)
		})
	}
	return err
}

// DeleteTree removes dir and everything under it. A missing dir is no error.
// It is not atomic, and can be repeated after a failure.
func (s *Session) DeleteTree(ctx context.Context, dir string) error {
	if dir == "/" {
		return errors.New("refusing to delete ZooKeeper's root")
	}
	// Delete first: that needs no right to read a leaf.
	for tries := 0; ; tries++ {
		_, err := s.Multi(ctx, Delete(dir, AnyVersion))
		if errors.Is(err, ErrNoNode) {
			return nil
		}
		if !errors.Is(err, ErrNotEmpty) || tries == maxDeleteTries {
			return err
		}
		names, err := s.Children(ctx, dir)
		if err != nil && !errors.Is(err, ErrNoNode) {
			return err
		}
		for _, name := range names {
			if err := s.DeleteTree(ctx, path.Join(dir, name)); err != nil {
				return err
			}
		}
	}
}
