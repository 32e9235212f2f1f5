package guard

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"
)

// shedStartup unmaps the pages of the binary that only the initialization of the
// daemon's libraries touched. They stay in the page cache, where the daemon uses
// them, and the few that the guard needs come back at their next use.
func shedStartup() {
	maps, _ := os.ReadFile("/proc/self/smaps") // Without it the guard is only larger.
	var start, end uintptr
	var readOnlyFile bool
	for line := range strings.Lines(string(maps)) {
		switch fields := strings.Fields(line); {
		case len(fields) >= 5 && !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			readOnlyFile = err == nil && !strings.Contains(fields[1], "w") && fields[4] != "0"
		case readOnlyFile && len(fields) > 1 && fields[0] == "Anonymous:" && fields[1] == "0":
			// With no private copy among them, every page can be read again from the file.
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
	debug.FreeOSMemory()
}
