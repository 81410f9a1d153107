package report

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const samplePath = "../../results/testdata/format1.json"

func TestAFileThatWentThroughOtherToolsIsTheSameRun(t *testing.T) {
	want, err := Load(samplePath)
	if err != nil {
		t.Fatal(err)
	}
	original, _ := os.ReadFile(samplePath)
	var indented bytes.Buffer
	if err := json.Indent(&indented, original, "", "\t"); err != nil {
		t.Fatal(err)
	}
	windows := strings.ReplaceAll(indented.String(), "\n", "\r\n")
	powerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for name, text := range map[string]string{
		"Notepad":    "\ufeff" + windows,
		"PowerShell": powerShell,
	} {
		path := filepath.Join(t.TempDir(), "run.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Load(path); err != nil || !cmp.Equal(want, got) {
			t.Errorf("%s: %v\n%s", name, err, cmp.Diff(want, got))
		}
	}
}

func TestAnEndlessFileIsRefusedAtTheLimit(t *testing.T) {
	if _, err := Load("/dev/zero"); err == nil || err.Error() != "/dev/zero: larger than the limit of 64 MiB" {
		t.Errorf("got %v", err)
	}
}
