package transport

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
)

// machines has uname's name for each architecture that a host can have.
var machines = map[string]string{"amd64": "x86_64", "arm64": "aarch64"}

// executable is a binary for hosts. It stays open, so that all get the same bytes even if the file is replaced.
type executable struct {
	file *os.File
	size int64
	hash string
}

// agentPath is where a release keeps the binary for Linux hosts of an architecture that its own cannot serve.
func agentPath(arch string) string {
	self, _ := os.Executable() // without it the file is not found, which is reported
	if resolved, err := filepath.EvalSymlinks(self); err == nil {
		self = resolved
	}
	return filepath.Join(filepath.Dir(self), "..", "lib", "locktrial", "agent-linux-"+arch)
}

// binaries returns those that can be sent, by uname's name for their machine.
var binaries = sync.OnceValues(func() (map[string]executable, error) {
	found := map[string]executable{}
	for arch, machine := range machines {
		path, own := agentPath(arch), runtime.GOOS == "linux" && arch == runtime.GOARCH
		if own {
			path = "/proc/self/exe"
		}
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) && !own {
			continue
		} else if err != nil {
			return nil, err
		}
		hash := sha256.New()
		size, err := io.Copy(hash, file)
		if err != nil {
			return nil, err
		}
		found[machine] = executable{file, size, hex.EncodeToString(hash.Sum(nil))}
	}
	return found, nil
})

// Architectures lists, by Go's names, those of the hosts that can be sent a binary.
func Architectures() (names []string) {
	found, _ := binaries() // Dial reports it
	for _, arch := range []string{"amd64", "arm64"} {
		if _, can := found[machines[arch]]; can {
			names = append(names, arch)
		}
	}
	return names
}
