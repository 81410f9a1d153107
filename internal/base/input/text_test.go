package input

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func saved(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	for name, content := range map[string]string{
		"UTF-8":            "aé",
		"UTF-8, marked":    "\ufeffaé",
		"UTF-16LE, marked": "\xff\xfea\x00\xe9\x00",
		"UTF-16BE, marked": "\xfe\xff\x00a\x00\xe9",
	} {
		if got, err := ReadText(saved(t, content), 9); err != nil || string(got) != "aé" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestErrorsNameTheFileAndTheCause(t *testing.T) {
	for path, cause := range map[string]string{
		saved(t, strings.Repeat("x", 1025)): "larger than the limit of 1 KiB",
		"/dev/zero":                         "larger than the limit of 1 KiB",
		t.TempDir():                         "is a directory",
	} {
		_, err := ReadText(path, 1024)
		if err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s: %s", err, path, cause)
		}
	}
	if _, err := ReadText(filepath.Join(t.TempDir(), "missing"), 1); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}
