package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-zookeeper/zk"
)

// AnyVersion matches every version of a znode that exists.
const AnyVersion int32 = -1

type opKind string

const (
	kindCreate opKind = "create"
	kindSet    opKind = "set"
	kindDelete opKind = "delete"
	kindCheck  opKind = "check"
)

// Op is one step of a Multi.
type Op struct {
	kind    opKind
	path    string
	data    []byte
	version int32
	flags   int32
}

// Create makes a persistent znode with the configured ACL.
func Create(path string, data []byte) Op { return Op{kind: kindCreate, path: path, data: data} }

// CreateEphemeral makes a znode with the configured ACL that ends with the session.
func CreateEphemeral(path string, data []byte) Op {
	return Op{kind: kindCreate, path: path, data: data, flags: zk.FlagEphemeral}
}

// Set replaces the data of a znode that has this version.
func Set(path string, data []byte, version int32) Op {
	return Op{kind: kindSet, path: path, data: data, version: version}
}

// Delete removes a childless znode that has this version.
func Delete(path string, version int32) Op { return Op{kind: kindDelete, path: path, version: version} }

// Check demands that a znode has this version.
func Check(path string, version int32) Op { return Op{kind: kindCheck, path: path, version: version} }

// Multi applies all of ops or none, as one quorum transaction. The result has one
// Stat for each op, in order, which is zero for all but a Set. If an op is
// refused, the error is an [*Error] whose Index says which.
func (s *Session) Multi(ctx context.Context, ops ...Op) ([]Stat, error) {
	if len(ops) == 0 {
		return nil, nil
	}
	requests, err := s.requests(ops)
	if err != nil {
		return nil, err
	}
	var responses []zk.MultiResponse
	stats, err := call(ctx, s, "multi", ops[0].path, func(string) (stats []Stat, err error) {
		responses, err = s.conn.Multi(requests...)
		for _, response := range responses {
			stats = append(stats, statOf(response.Stat))
		}
		if err == nil && len(stats) != len(ops) {
			err = fmt.Errorf("the server gave %d results for %d operations", len(stats), len(ops))
		}
		return stats, err
	})
	// Only a call that has settled, or was never sent, leaves responses safe to read.
	if failure, ok := errors.AsType[*Error](err); ok && !failure.Unknown {
		// Ops before the refused one show no error, though they were rolled back.
		i := slices.IndexFunc(responses, func(r zk.MultiResponse) bool { return r.Error != nil })
		if i >= 0 && i < len(ops) {
			return nil, ops[i].refused(i, failure.Err)
		}
	}
	return stats, err
}

func (op Op) refused(index int, cause error) error {
	return &Error{Op: string(op.kind), Path: op.path, Index: index, Err: cause}
}

// requests turns ops into the library's terms. Data is copied, since a call can outlive its caller.
func (s *Session) requests(ops []Op) ([]any, error) {
	const framing = 64 // More than the fixed fields of a frame, an op or an ACL entry.
	aclSize := 0
	for _, acl := range s.cfg.ACL {
		aclSize += framing + len(acl.Scheme) + len(acl.ID)
	}
	size := framing
	requests := make([]any, len(ops))
	for i, op := range ops {
		if err := ValidatePath(op.path); err != nil {
			return nil, op.refused(i, err)
		}
		path := s.fullPath(op.path)
		size += framing + len(path) + len(op.data) + aclSize
		if size > MaxRequestBytes {
			return nil, op.refused(i, fmt.Errorf("the request exceeds %d bytes", MaxRequestBytes))
		}
		// Never nil: that is sent as a null, which Java readers do not expect.
		data := append([]byte{}, op.data...)
		switch op.kind {
		case kindCreate:
			requests[i] = &zk.CreateRequest{Path: path, Data: data, Acl: s.libraryACL(), Flags: op.flags}
		case kindSet:
			requests[i] = &zk.SetDataRequest{Path: path, Data: data, Version: op.version}
		case kindDelete:
			requests[i] = &zk.DeleteRequest{Path: path, Version: op.version}
		case kindCheck:
			requests[i] = &zk.CheckVersionRequest{Path: path, Version: op.version}
		}
	}
	return requests, nil
}

func (s *Session) libraryACL() []zk.ACL {
	acls := make([]zk.ACL, len(s.cfg.ACL))
	for i, acl := range s.cfg.ACL {
		acls[i] = zk.ACL{Perms: int32(acl.Perms), Scheme: acl.Scheme, ID: acl.ID}
	}
	return acls
}
