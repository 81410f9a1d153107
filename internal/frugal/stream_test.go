package frugal_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"

	"locktrial/internal/frugal"
)

func pipe(t *testing.T) (out, in *os.File) {
	t.Helper()
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = out.Close(), in.Close() })
	return out, in
}

func TestStreamCarriesMoreThanAPipeHolds(t *testing.T) {
	out, in := pipe(t)
	sent := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		defer in.Close()
		if n, err := frugal.NewStream(in).Write(sent); n != len(sent) || err != nil {
			t.Errorf("wrote %d bytes: %v", n, err)
		}
	}()
	if got, err := io.ReadAll(frugal.NewStream(out)); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("read %d bytes that should be the %d sent: %v", len(got), len(sent), err)
	}
}

func TestStreamReportsAPeerThatHasGone(t *testing.T) {
	out, in := pipe(t)
	out.Close()
	if _, err := frugal.NewStream(in).Write([]byte("x")); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("got %v, want EPIPE", err)
	}
	if _, err := frugal.NewStream(out).Read(make([]byte, 1)); err == nil {
		t.Error("a closed file was read")
	}
}
