package inspect

import (
	"cmp"
	"context"
	"path/filepath"

	"zkfc/failover"
)

// CheckSharedDirInUse asks the NameNode whether it still uses the shared directory. One
// that has dropped it reports healthy, yet would go active without the edits, so no
// earlier answer can stand in for this one.
func (i *Inspector) CheckSharedDirInUse(ctx context.Context) failover.Reason {
	update := i.about()
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	shared := i.config.SharedDir
	dirs, err := i.config.JMX.NameDirStatuses(ctx)
	inUse := err == nil && lists(dirs.Active, shared)
	if err == nil && !inUse && !lists(dirs.Failed, shared) {
		// Hadoop resolves the links in a path that has no scheme.
		var target string
		if target, err = i.config.SharedTarget(ctx); err == nil {
			inUse = lists(dirs.Active, target)
		}
	}
	var pending, dropped failover.Reason
	if err != nil {
		pending = i.storagePending(err.Error())
	} else if !inUse {
		dropped = failover.Because(failover.CodeEditsDropped, "the NameNode is not using the shared directory %s and would go active "+
			"without its edits; make the directory writable, then restart this NameNode", shared)
	}
	update(func(f *Facts) {
		// dfs.namenode.name.dir.restore may list it again, but only a restart surely brings its journal back.
		if !f.Dropped.None() {
			return
		}
		f.StoragePending, f.Dropped = pending, dropped
		if !dropped.None() {
			i.config.Log.Error(dropped.Sentence, "code", dropped.Code)
		}
	})
	kept := i.Facts() // It may be of a new process by now, which has not been asked.
	return cmp.Or(pending, dropped, kept.Dropped, kept.StoragePending)
}

func lists(dirs map[string]string, wanted string) bool {
	for dir := range dirs {
		if filepath.Clean(dir) == filepath.Clean(wanted) {
			return true
		}
	}
	return false
}

func (i *Inspector) storagePending(why string) failover.Reason {
	if i.config.SharedDir == "" {
		return failover.Reason{}
	}
	return failover.Because(failover.CodeUnchecked, "the NameNode's web server (%s) has not said whether it uses the shared directory: %s",
		i.config.WebURL, why)
}
