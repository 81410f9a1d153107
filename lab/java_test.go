//go:build lab

package lab_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"locktrial/internal/ui"
)

// quickJVM has the options with which a JVM starts soonest on an emulated CPU.
var quickJVM = []string{"-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xverify:none"}

var mavenDownloads = filepath.Join(labDir, "maven")

func maven(t *testing.T, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("mvn"); err != nil {
		t.Fatal("this test needs Maven and a JDK on this machine: apt-get install maven default-jdk-headless")
	}
	must(t, append([]string{"mvn", "-q", "-B"}, args...)...)
}

// mavenLibraries fetches libraries, each as group:name:version, with all that they depend on. It returns their directory.
func mavenLibraries(t *testing.T, artifacts ...string) string {
	t.Helper()
	dir := filepath.Join(mavenDownloads, strings.ReplaceAll(artifacts[0], ":", "-"))
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	pom := "<project><modelVersion>4.0.0</modelVersion><groupId>lab</groupId><artifactId>lab</artifactId><version>1</version><dependencies>"
	for _, artifact := range artifacts {
		parts := strings.Split(artifact, ":")
		pom += fmt.Sprintf("<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>", parts[0], parts[1], parts[2])
	}
	maven(t, "-f", writeFile(t, t.TempDir(), "pom.xml", pom+"</dependencies></project>"), "dependency:copy-dependencies", "-DoutputDirectory="+dir)
	return dir
}

// compile builds a class in testdata, puts it on a and b, and returns its directory.
func compile(t *testing.T, class, classPath string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, "javac", "--release", "17", "-cp", classPath, "-d", dir, "testdata/"+class+".java")
	copyToBoth(t, dir)
	return dir
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// copyTo puts files on a guest, under the paths that they have here. They outlast a crash.
func copyTo(t *testing.T, guest string, paths ...string) {
	t.Helper()
	must(t, "sh", "-c", "tar -cP "+ui.ShellQuote(paths...)+" | ./lab.sh on "+guest+" 'tar -xP && sync -f /'")
}

func copyToBoth(t *testing.T, paths ...string) {
	t.Helper()
	copyTo(t, "a", paths...)
	copyTo(t, "b", paths...)
}
