package sharededits

import (
	"bytes"
	"testing"

	"golang.org/x/sys/unix"

	"zkfc/sharededits/editstest"
)

// A host that dies between a roll and the next Poll must not take a delegation with it.
func TestNewSegmentIsHandedBackWithoutAPoll(t *testing.T) {
	d := editstest.NewDir(t)
	r := &recaller{current: d.Path(""), requests: make(chan recallRequest, 1)}
	go r.run()
	defer r.stop()
	r.requests <- recallRequest{}
	eventually(t, "the recaller has begun", func() bool { return r.failure.Load() != nil })
	must(t, *r.failure.Load())

	closes, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	must(t, err)
	defer unix.Close(closes)
	_, err = unix.InotifyAddWatch(closes, d.Path(""), unix.IN_CLOSE_WRITE)
	must(t, err)
	const other = "fsimage_0"
	segment := editstest.InProgressName(1)
	for _, name := range []string{other, segment} {
		must(t, unix.Mknod(d.Path(name), unix.S_IFREG|0o644, 0)) // Creates it without opening it.
	}
	events := make([]byte, 1024)
	eventually(t, "the segment has been opened for writing", func() bool {
		_, err := unix.Read(closes, events)
		return err == nil && bytes.Contains(events, []byte(segment))
	})
	if bytes.Contains(events, []byte(other)) {
		t.Errorf("%s is no segment, yet was opened for writing", other)
	}
}
