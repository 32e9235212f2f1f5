package guard

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"
)

// shedStartup unmaps the binary's pages, most of which only the initialization of
// libraries and the reading of settings touched. They stay in the page cache, and
// those that this process needs come back at their next use.
func shedStartup() {
	maps, _ := os.ReadFile("/proc/self/smaps") // Without it the process is only larger.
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
