package hangfs

import (
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// gated holds back each operation while its mount hangs. An operation that
// passes can no longer be interrupted, hence the nil channels.
type gated struct {
	fuse.RawFileSystem
	mount *Mount
}

func (g gated) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	if !g.mount.pass(cancel, in.Pid) {
		return fuse.EINTR
	}
	return g.RawFileSystem.Lookup(nil, in, name, out)
}

func (g gated) GetAttr(cancel <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	if !g.mount.pass(cancel, in.Pid) {
		return fuse.EINTR
	}
	return g.RawFileSystem.GetAttr(nil, in, out)
}

func (g gated) SetAttr(cancel <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	if !g.mount.pass(cancel, in.Pid) {
		return fuse.EINTR
	}
	return g.RawFileSystem.SetAttr(nil, in, out)
}

func (g gated) Access(cancel <-chan struct{}, in *fuse.AccessIn) fuse.Status {
	if !g.mount.pass(cancel, in.Pid) {
		return fuse.EINTR
	}
	return g.RawFileSystem.Access(nil, in)
}

func (g gated) StatFs(cancel <-chan struct{}, in *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	if !g.mount.pass(cancel, in.Pid) {
		return fuse.EINTR
	}
	return g.RawFileSystem.StatFs(nil, in, out)
}

func (g gated) Mkdir(cancel <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	if !g.mount.pass(cancel, in.Pid) {
		return fuse.EINTR
	}
	return g.RawFileSystem.Mkdir(nil, in, name, out)
}

func (g gated) Unlink(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	if !g.mount.pass(cancel, in.Pid) {
		return fuse.EINTR
	}
	return g.RawFileSystem.Unlink(nil, in, name)
}

func (g gated) Rename(cancel <-chan struct{}, in *fuse.RenameIn, from, to string) fuse.Status {
	if !g.mount.pass(cancel, in.Pid) {
		return fuse.EINTR
	}
	return g.RawFileSystem.Rename(nil, in, from, to)
}

func (g gated) OpenDir(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if !g.mount.pass(cancel, in.Pid) {
		return fuse.EINTR
	}
	return g.RawFileSystem.OpenDir(nil, in, out)
}

func (g gated) Fsync(cancel <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	if !g.mount.pass(cancel, in.Pid) {
		return fuse.EINTR
	}
	return g.RawFileSystem.Fsync(nil, in)
}

func (g gated) Read(cancel <-chan struct{}, in *fuse.ReadIn, buf []byte) (fuse.ReadResult, fuse.Status) {
	if !g.mount.pass(cancel, in.Pid) {
		return nil, fuse.EINTR
	}
	return g.RawFileSystem.Read(nil, in, buf)
}

func (g gated) Write(cancel <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	if !g.mount.pass(cancel, in.Pid) {
		return 0, fuse.EINTR
	}
	return g.RawFileSystem.Write(nil, in, data)
}

func (g gated) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if !g.mount.pass(cancel, in.Pid) {
		return fuse.EINTR
	}
	in.Flags &^= syscall.O_DIRECT // The server's buffers are not aligned.
	status := g.RawFileSystem.Open(nil, in, out)
	out.OpenFlags |= fuse.FOPEN_DIRECT_IO
	return status
}

func (g gated) Create(cancel <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	if !g.mount.pass(cancel, in.Pid) {
		return fuse.EINTR
	}
	in.Flags &^= syscall.O_DIRECT
	status := g.RawFileSystem.Create(nil, in, name, out)
	out.OpenFlags |= fuse.FOPEN_DIRECT_IO
	return status
}
