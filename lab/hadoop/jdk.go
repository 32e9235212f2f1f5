package hadoop

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

// jdk is one installation of Java, with its compiler.
type jdk struct {
	home    string
	release int    // Such as 8 or 25.
	build   string // Such as 25.0.3+9-LTS.
}

// key tells this JDK's products in the cache from any other's.
func (j jdk) key() string {
	return fmt.Sprintf("jdk%d-%.4x", j.release, sha256.Sum256([]byte(j.home+"\n"+j.build)))
}

// suitableJDKs lists the releases of Java that run a Hadoop version, best first.
func suitableJDKs(version string) []int {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // The caller has checked its form.
	switch {
	case major < 3 || major == 3 && minor < 3:
		return []int{8}
	case major == 3 && minor < 5:
		return []int{17} // They call Subject.getSubject, which newer ones refuse.
	default:
		return []int{25, 17}
	}
}

// InstallBestJDK has micromamba, if there is one, install the best JDK for a
// Hadoop version unless the machine has it. It returns the releases that are
// still missing and would be better than any that it has, best first.
func InstallBestJDK(version string) ([]int, error) {
	version, err := chooseVersion(version)
	if err != nil {
		return nil, err
	}
	suitable := suitableJDKs(version)
	have, found := bestJDK(jdkHomes(), suitable)
	if have.release == suitable[0] {
		return nil, nil
	}
	_, err = installJDK(suitable[0])
	if err == nil {
		return nil, nil
	}
	if !errors.Is(err, exec.ErrNotFound) {
		fmt.Fprintln(os.Stderr, "lab:", err)
	}
	if found {
		return suitable[:slices.Index(suitable, have.release)], nil
	}
	return suitable, nil
}

// findJDK installs only if nothing on the machine will do, since it is also
// called where no download can work.
func findJDK(version string) (jdk, error) {
	suitable := suitableJDKs(version)
	if have, found := bestJDK(jdkHomes(), suitable); found {
		return have, nil
	}
	installed, err := installJDK(suitable[0])
	if err != nil {
		return jdk{}, fmt.Errorf("found no JDK %d for Hadoop %s; run scripts/setup, or name one in JAVA_HOME: %w", suitable[0], version, err)
	}
	return installed, nil
}

func installJDK(release int) (jdk, error) {
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return jdk{}, err
	}
	dir, err := Cached(fmt.Sprint("jdk", release), func(dir string) error {
		fmt.Fprintf(os.Stderr, "lab: installing JDK %d into %s\n", release, dir)
		return Run(exec.Command(micromamba, "create", "-y", "-q", "-p", filepath.Join(dir, "env"),
			"--override-channels", "-c", "conda-forge", fmt.Sprint("openjdk=", release)))
	})
	if err != nil {
		return jdk{}, err
	}
	return inspectJDK(filepath.Join(dir, "env"))
}

// jdkHomes lists the places that may hold a JDK. Among JDKs of one release, the
// earlier place wins.
func jdkHomes() []string {
	homes := []string{os.Getenv("JAVA_HOME"), os.Getenv("ZKFC_JAVA8_HOME")}
	if javac, err := exec.LookPath("javac"); err == nil {
		homes = append(homes, filepath.Dir(filepath.Dir(javac)))
	}
	system, _ := filepath.Glob("/usr/lib/jvm/*")
	homes = append(homes, system...)
	if cache, err := CacheDir(); err == nil {
		markers, _ := filepath.Glob(filepath.Join(cache, "jdk*", completeMarker))
		for _, marker := range markers {
			homes = append(homes, filepath.Join(filepath.Dir(marker), "env"))
		}
	}
	return slices.DeleteFunc(homes, func(home string) bool { return home == "" })
}

func bestJDK(homes []string, suitable []int) (best jdk, found bool) {
	for _, release := range suitable {
		for _, home := range homes {
			candidate, err := inspectJDK(home)
			if err == nil && candidate.release == release {
				return candidate, true
			}
		}
	}
	return jdk{}, false
}

// Up to release 8, a version begins with "1.".
var fullVersionPattern = regexp.MustCompile(`full version "((?:1\.)?(\d+)[^"]*)"`)

// inspectJDK asks Java itself, since a directory's name proves nothing. The
// launcher answers without starting a JVM.
func inspectJDK(home string) (jdk, error) {
	javac, err := filepath.Abs(filepath.Join(home, "bin", "javac"))
	if err == nil {
		javac, err = filepath.EvalSymlinks(javac)
	}
	if err != nil {
		return jdk{}, err
	}
	home = filepath.Dir(filepath.Dir(javac))
	out, err := exec.Command(filepath.Join(home, "bin", "java"), "-fullversion").CombinedOutput()
	if err != nil {
		return jdk{}, fmt.Errorf("asking %s for its version: %w", home, err)
	}
	match := fullVersionPattern.FindStringSubmatch(string(out))
	if match == nil {
		return jdk{}, fmt.Errorf("%s gives its version as %q", home, out)
	}
	release, err := strconv.Atoi(match[2])
	return jdk{home: home, release: release, build: match[1]}, err
}
