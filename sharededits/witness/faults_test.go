package witness

import (
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"zkfc/internal/testkit/sysfault"
	"zkfc/sharededits/editstest"
)

// Node a meets the faults. Its peer b, and c, which it is not configured to know, do not.
func TestSlotsUnderFaults(t *testing.T) {
	editstest.EachSeed(t, 32, func(t *testing.T, faults *editstest.Faults) {
		dir := editstest.NewDir(t).Root
		others := map[string]*Witness{"b": open(t, dir, "b", "a"), "c": open(t, dir, "c")}
		must(t, open(t, dir, "a").Write([]byte("a 00")))
		written := "a 00" // The latest write of a that succeeded. One that failed since may show instead.
		var a *Witness
		for round := 1; round <= 12; round++ {
			payload := func(node string) string { return fmt.Sprintf("%s %02d", node, round) }
			for node, w := range others {
				must(t, w.Write([]byte(payload(node))))
			}
			if round%4 == 1 {
				a = open(t, dir, "a", "b") // A restart.
			}
			var readings map[string]Reading
			var err error
			faults.During(func() {
				if round%2 == 0 && a.Write([]byte(payload("a"))) == nil {
					written = payload("a")
				}
				readings, err = a.ReadAll()
			})
			if got := read(t, others["b"], "a"); got.Err != nil || string(got.Payload) < written {
				t.Fatalf("b reads %q, %v after a wrote %q", got.Payload, got.Err, written)
			}
			if err != nil {
				continue
			}
			if own := readings["a"]; own.Err != nil || string(own.Payload) < written {
				t.Fatalf("a reads its own slot as %q, %v after it wrote %q", own.Payload, own.Err, written)
			}
			for node := range others {
				if got := readings[node]; got.Err == nil && string(got.Payload) != payload(node) {
					t.Fatalf("a reads %s as %q, want %q or an error", node, got.Payload, payload(node))
				}
			}
		}
		must(t, a.Write([]byte("last")))
		want(t, others["b"], "a", "last")
		want(t, a, "c", "c 12")
	})
}

func TestAPeersUnreadableSlotHidesNoOther(t *testing.T) {
	dir := editstest.NewDir(t).Root
	a := open(t, dir, "a", "b")
	must(t, a.Write([]byte("mine")))
	var readings map[string]Reading
	var err error
	editstest.Intercept(t, func(call editstest.FileCall) (fault sysfault.Fault) {
		if call.Name == "pread64" && call.Path() == slotPath(dir, "b") {
			fault.Errno = unix.EIO
		}
		return fault
	}, func() { readings, err = a.ReadAll() })
	if err != nil || readings["b"].Err == nil || string(readings["a"].Payload) != "mine" {
		t.Errorf("ReadAll = %v, %v", readings, err)
	}
}
