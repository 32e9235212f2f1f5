package hadoop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// completeMarker is the file that a directory of the cache gets once it is built.
const completeMarker = ".complete"

// CacheDir is where downloads and built artefacts are kept: $ZKFC_CACHE, or
// ~/.cache/zkfc.
func CacheDir() (string, error) {
	if dir := os.Getenv("ZKFC_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".cache", "zkfc"), err
}

// Cached returns the directory called name in the cache, having build fill it
// if no run has yet. Concurrent callers, in any process, wait for one build.
func Cached(name string, build func(dir string) error) (string, error) {
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, name)
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	lock, err := os.OpenFile(dir+".lock", os.O_RDONLY|os.O_CREATE, 0o644)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("locking %s: %w", lock.Name(), err)
	}
	// Built in place and marked, not renamed: some artefacts record their path.
	marker := filepath.Join(dir, completeMarker)
	if _, err := os.Stat(marker); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	if err := build(dir); err != nil {
		return "", fmt.Errorf("building %s: %w", dir, err)
	}
	return dir, os.WriteFile(marker, nil, 0o644)
}

// Run runs cmd to its end; a failure's error holds the output.
func Run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, out)
	}
	return nil
}
