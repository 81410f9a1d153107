package main

import (
	"slices"

	"github.com/urfave/cli/v2"
)

const kubeName = "kube"

const kubeHelp = `Starts two pods on different nodes through your kubectl, tests the volume from them as run does,
and deletes what it made. The pods meet the restricted Pod Security standard, and rights in one
namespace are enough. The pods have no privilege, so --fault needs hooks, which get the first
pod's node in LOCKTRIAL_HOST. check and qualify take the same flags for a volume.

Examples:
  locktrial kube --pvc broker-data --namespace mq --user 1000 --for activemq:locking
  locktrial kube --storage-class nfs-csi --zone eu-1a,eu-1b
  locktrial kube --storage-class nfs-csi --print

` + exitStatusHelp

func kubeCommand() *cli.Command {
	return &cli.Command{
		Name:        kubeName,
		Usage:       "test a ReadWriteMany volume from two or more Kubernetes nodes",
		ArgsUsage:   "--pvc NAME | --storage-class NAME",
		Description: kubeHelp,
		Flags: slices.Concat(runFlags(), faultFlags(), volumeFlags(), []cli.Flag{
			&cli.StringFlag{Name: "user", Category: clusterCategory, Usage: "run the pods as the application's `UID[:GID]`", DefaultText: "the one that the cluster assigns, or 65534"},
			timeoutFlag(),
		}),
		Action: func(c *cli.Context) error {
			t, err := readRun(c)
			if err != nil {
				return err
			}
			return t.withHosts(c, func() error { return t.execute(c) })
		},
	}
}
