package hadoop

import (
	"os"
	"path/filepath"
	"testing"
)

// fakeJava makes a Java installation that only tells its version.
func fakeJava(t *testing.T, build string, programs ...string) string {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = os.Mkdir(filepath.Join(home, "bin"), 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	script := "#!/bin/sh\necho 'openjdk full version \"" + build + "\"' >&2\n"
	for _, program := range programs {
		if err := os.WriteFile(filepath.Join(home, "bin", program), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func TestEachHadoopGetsTheJDKThatItNeeds(t *testing.T) {
	jdk8 := fakeJava(t, "1.8.0_472-b08", "java", "javac")
	jdk17 := fakeJava(t, "17.0.15+6-Debian-1deb12u1", "java", "javac")
	jdk25 := fakeJava(t, "25+36", "java", "javac")
	noCompiler := fakeJava(t, "25.0.3+9-LTS", "java")
	all := []string{filepath.Join(jdk8, "missing"), noCompiler, jdk17, jdk8, jdk25}
	for _, c := range []struct {
		version string
		homes   []string
		want    string
	}{
		{"2.10.2", all, jdk8},
		{"3.3.6", all, jdk17},
		{"3.4.2", all, jdk17},
		{"3.5.0", all, jdk25},
		{"3.10.0", all, jdk25},
		{"3.5.0", []string{noCompiler, jdk8, jdk17}, jdk17},
		{"3.3.6", []string{jdk25}, ""},
	} {
		got, found := bestJDK(c.homes, suitableJDKs(c.version))
		if got.home != c.want || found != (c.want != "") {
			t.Errorf("among %v, Hadoop %s got %+v; want %q", c.homes, c.version, got, c.want)
		}
	}
}
