package zookeeper

import (
	"errors"
	"fmt"

	"github.com/go-zookeeper/zk"
)

// Every error of a single call matches exactly one of these two.
var (
	// ErrNotApplied means that the call changed nothing and never will.
	ErrNotApplied = errors.New("nothing was applied")
	// ErrOutcomeUnknown means that the call may have been applied. Read to find out.
	ErrOutcomeUnknown = errors.New("the outcome is unknown")
)

// The server's refusals. Each comes with ErrNotApplied.
var (
	ErrNoNode     = errors.New("no such znode")
	ErrNodeExists = errors.New("the znode exists")
	ErrBadVersion = errors.New("the znode has another version")
	ErrNoAuth     = errors.New("the znode's ACL forbids it")
	ErrNotEmpty   = errors.New("the znode has children")
	ErrInvalidACL = errors.New("the server rejects the configured ACL")
)

// Why a session ends or cannot begin.
var (
	ErrExpired     = errors.New("the ZooKeeper session expired")
	ErrClosed      = errors.New("the ZooKeeper session was closed")
	ErrUnreachable = errors.New("no ZooKeeper server accepts the session")
	ErrAuthFailed  = errors.New("ZooKeeper rejects the credentials")
)

var refusals = map[error]error{
	zk.ErrNoNode:                  ErrNoNode,
	zk.ErrNodeExists:              ErrNodeExists,
	zk.ErrBadVersion:              ErrBadVersion,
	zk.ErrNoAuth:                  ErrNoAuth,
	zk.ErrNotEmpty:                ErrNotEmpty,
	zk.ErrInvalidACL:              ErrInvalidACL,
	zk.ErrNoChildrenForEphemerals: errors.New("an ephemeral znode cannot have children"),
	zk.ErrBadArguments:            errors.New("the server rejects the arguments"),
}

// Error is the failure of one call.
type Error struct {
	Op      string // "get", "create", ...; "multi" if no single operation is to blame.
	Path    string
	Index   int  // The operation of a Multi that was refused, else -1.
	Unknown bool // The call may have been applied.
	Err     error
}

func (e *Error) Error() string {
	text := fmt.Sprintf("ZooKeeper %s %s: %v", e.Op, e.Path, e.Err)
	if e.Unknown {
		text += "; " + ErrOutcomeUnknown.Error()
	}
	return text
}

// Unwrap gives the cause and one of ErrNotApplied and ErrOutcomeUnknown.
func (e *Error) Unwrap() []error {
	if e.Unknown {
		return []error{e.Err, ErrOutcomeUnknown}
	}
	return []error{e.Err, ErrNotApplied}
}

// refusal returns our name for a library error that proves nothing was applied, else nil.
func refusal(err error) error {
	for theirs, ours := range refusals {
		if errors.Is(err, theirs) {
			return ours
		}
	}
	return nil
}
