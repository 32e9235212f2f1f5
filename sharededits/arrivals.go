package sharededits

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// arrivals tells of the files that this host creates in one directory. On NFS,
// inotify sees no other host's.
type arrivals struct {
	fd     int
	events *os.File // Owns fd.
}

// watchArrivals calls arrived with the name of each new file, on a goroutine of its own, until close.
func watchArrivals(arrived func(name string)) (*arrivals, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("inotify_init1 (see fs.inotify.max_user_instances)", err)
	}
	a := &arrivals{fd, os.NewFile(uintptr(fd), "inotify")}
	go a.read(arrived)
	return a, nil
}

// in watches the directory that has this name now. It may be called again and again.
func (a *arrivals) in(dir string) error {
	if _, err := unix.InotifyAddWatch(a.fd, dir, unix.IN_CREATE|unix.IN_ONLYDIR); err != nil {
		return &fs.PathError{Op: "inotify_add_watch (see fs.inotify.max_user_watches)", Path: dir, Err: err}
	}
	return nil
}

func (a *arrivals) close() {
	if a != nil {
		a.events.Close()
	}
}

func (a *arrivals) read(arrived func(name string)) {
	buf := make([]byte, unix.SizeofInotifyEvent+unix.NAME_MAX+1)
	for {
		n, err := a.events.Read(buf)
		if err != nil {
			return
		}
		for rest := buf[:n]; len(rest) > 0; {
			var event unix.InotifyEvent
			size, err := binary.Decode(rest, binary.NativeEndian, &event)
			if err != nil {
				break
			}
			name := rest[size:][:event.Len]
			rest = rest[size+len(name):]
			arrived(string(bytes.TrimRight(name, "\x00")))
		}
	}
}
