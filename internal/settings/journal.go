package settings

import (
	"net/url"
	"path/filepath"
	"strings"

	"zkfc/internal/hadoop/conf"
	"zkfc/internal/resolve"
)

const defaultJournalNodePort = 8485

// JournalKind is the way in which NameNodes share their edits.
type JournalKind string

// The kinds of journal.
const (
	NoJournal     JournalKind = "" // Not configured, as on many client hosts.
	FileJournal   JournalKind = "file"
	QuorumJournal JournalKind = "qjournal"
)

// Journal is the shared edit log.
type Journal struct {
	Kind  JournalKind
	Dir   string    // Of a FileJournal: the absolute path above current/.
	Nodes []Address // Of a QuorumJournal.
	ID    string    // Of a QuorumJournal.
}

// Journal returns the shared edit log as n sees it.
func (n *Node) Journal() (Journal, error) {
	r := &reader{config: n.Config}
	return r.journal(), r.err()
}

func (r *reader) journal() Journal {
	v := r.value(keySharedEdits)
	uris := r.items(v)
	if len(uris) == 0 {
		return Journal{}
	}
	rest, isQuorum := strings.CutPrefix(uris[0], "qjournal://")
	switch {
	case len(uris) > 1 && isQuorum:
		r.note(v.Errorf("separate JournalNodes with semicolons, on one line"))
		return Journal{}
	case len(uris) > 1:
		r.note(v.Errorf("there can be only one shared edits directory"))
		return Journal{}
	case !isQuorum:
		return Journal{Kind: FileJournal, Dir: r.directory(v, uris[0])}
	}
	hosts, id, _ := strings.Cut(rest, "/")
	if id == "" {
		r.note(v.Errorf("the journal's id is missing: qjournal://host:port;host:port/id"))
	}
	j := Journal{Kind: QuorumJournal, ID: id}
	for host := range strings.SplitSeq(strings.TrimSuffix(hosts, ";"), ";") {
		a, err := resolve.ParseServer(strings.TrimSpace(host), defaultJournalNodePort)
		if err != nil {
			r.note(v.Errorf("%w", err))
		}
		j.Nodes = append(j.Nodes, a)
	}
	return j
}

// directory reads one item of v: a file URI or a bare path.
func (r *reader) directory(v conf.Value, item string) string {
	path := item
	if !strings.HasPrefix(item, "/") {
		u, err := url.Parse(item)
		switch {
		case err != nil || u.Scheme != "" && u.Scheme != "file":
			r.note(v.Errorf("%q is neither a path nor a file:/// URI", item))
			return ""
		case u.Host != "":
			r.note(v.Errorf("%q names the host %q; a local path takes three slashes: file:///", item, u.Host))
			return ""
		}
		path = u.Path
	}
	if !filepath.IsAbs(path) {
		r.note(v.Errorf("%q is relative, and the NameNode's working directory is unknown; write an absolute path", item))
	}
	return filepath.Clean(path)
}

// directories reads the NameNode's own storage, where journals may be listed too.
func (r *reader) directories(k *Key) []string {
	var dirs []string
	for _, item := range r.list(k) {
		if !strings.HasPrefix(item, "qjournal://") {
			dirs = append(dirs, r.directory(r.value(k), item))
		}
	}
	return dirs
}
