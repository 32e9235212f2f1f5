package daemon

import (
	"cmp"
	"context"
	"path/filepath"

	"zkfc/failover"
)

// checkSharedDirInUse asks the NameNode whether it still uses the shared directory. One
// that has dropped it reports healthy, yet would go active without the edits, so no
// earlier answer can stand in for this one.
func (i *inspector) checkSharedDirInUse(ctx context.Context) failover.Reason {
	update := i.about()
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	shared := i.d.local.Journal.Dir
	dirs, err := i.jmx.NameDirStatuses(ctx)
	inUse := err == nil && lists(dirs.Active, shared)
	if err == nil && !inUse && !lists(dirs.Failed, shared) {
		// Hadoop resolves the links in a path that has no scheme.
		var target string
		if target, err = i.sharedTarget(ctx); err == nil {
			inUse = lists(dirs.Active, target)
		}
	}
	var verdict failover.Reason
	if err != nil {
		verdict = i.uncheckedStorage(err.Error())
	} else if !inUse {
		verdict = failover.Because(failover.CodeEditsDropped, "the NameNode is not using the shared directory %s and would go active "+
			"without its edits; make the directory writable, then restart this NameNode", shared)
	}
	update(func(f *facts) {
		// dfs.namenode.name.dir.restore may list it again, but only a restart surely brings its journal back.
		if f.storage.Code == failover.CodeEditsDropped {
			return
		}
		if f.storage = verdict; verdict.Code == failover.CodeEditsDropped {
			i.d.log.Error(verdict.Sentence, "code", verdict.Code)
		}
	})
	return cmp.Or(verdict, i.current().storage)
}

// sharedTarget resolves the links on the goroutine that is allowed to hang on the mount.
func (i *inspector) sharedTarget(ctx context.Context) (string, error) {
	return onWorker(ctx, i.d.edits, func() (string, error) { return filepath.EvalSymlinks(i.d.local.Journal.Dir) })
}

func lists(dirs map[string]string, wanted string) bool {
	for dir := range dirs {
		if filepath.Clean(dir) == filepath.Clean(wanted) {
			return true
		}
	}
	return false
}

func (i *inspector) uncheckedStorage(why string) failover.Reason {
	if !i.d.config.FileJournal {
		return failover.Reason{}
	}
	return failover.Because(failover.CodeUnchecked, "the NameNode's web server (%s) has not said whether it uses the shared directory: %s",
		i.d.local.Self.WebURL, why)
}
