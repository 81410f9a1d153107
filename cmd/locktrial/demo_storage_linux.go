package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// demoStorage is a temporary directory, and what is mounted in it.
type demoStorage struct {
	root    string
	servers []*fuse.Server
}

func newDemoStorage() (*demoStorage, error) {
	root, err := os.MkdirTemp("", "locktrial-demo-")
	if err != nil {
		return nil, err
	}
	storage := &demoStorage{root: root}
	if err := os.Mkdir(storage.Directory(), 0o700); err != nil {
		return nil, errors.Join(err, storage.Close())
	}
	return storage, nil
}

func (s *demoStorage) Directory() string { return filepath.Join(s.root, "store") }

// SplitBrain mounts the directory twice through FUSE. The daemon does not implement locks, so the kernel keeps
// them local to each mount, and reports no error.
func (s *demoStorage) SplitBrain() (mounts []string, err error) {
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer device.Close()
	for _, name := range []string{"left", "right"} {
		point := filepath.Join(s.root, name)
		if err := s.mount(point); err != nil {
			return nil, fmt.Errorf("mounting it takes root or fusermount3: %w", err)
		}
		mounts = append(mounts, point)
	}
	return mounts, nil
}

func (s *demoStorage) mount(point string) error {
	loopback, err := fs.NewLoopbackRoot(s.Directory())
	if err = errors.Join(err, os.Mkdir(point, 0o700)); err != nil {
		return err
	}
	quiet, uncached := log.New(io.Discard, "", 0), time.Duration(0)
	server, err := fs.Mount(point, loopback, &fs.Options{
		MountOptions: fuse.MountOptions{DirectMount: true, FsName: s.Directory(), Name: "demo", Logger: quiet},
		EntryTimeout: &uncached, AttrTimeout: &uncached, Logger: quiet,
	})
	if err == nil {
		s.servers = append(s.servers, server)
	}
	return err
}

// Close unmounts and removes everything.
func (s *demoStorage) Close() error {
	for _, server := range s.servers {
		if err := server.Unmount(); err != nil {
			return fmt.Errorf("%s was left behind: %w", s.root, err)
		}
	}
	return os.RemoveAll(s.root)
}
