package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"locktrial/internal/fault"
	"locktrial/internal/kube"
	"locktrial/internal/protocol"
	"locktrial/internal/remote/transport"
	"locktrial/internal/runner/workspace"
	"locktrial/internal/ui"
)

const kubeHelp = `Starts two pods on different nodes through your kubectl, tests the volume from them as run does,
and deletes what it made. The pods meet the restricted Pod Security standard, and rights in one
namespace are enough. The pods have no privilege, so --fault needs hooks, which get the first
pod's node in LOCKTRIAL_HOST.

Examples:
  locktrial kube --pvc broker-data --namespace mq --user 1000 --for activemq:locking
  locktrial kube --storage-class nfs-csi
  locktrial kube --storage-class nfs-csi --print

` + exitStatusHelp

func kubeCommand() *cli.Command {
	const cluster = "In the cluster"
	return &cli.Command{
		Name:        "kube",
		Usage:       "test a ReadWriteMany volume from two Kubernetes nodes",
		ArgsUsage:   "--pvc NAME | --storage-class NAME",
		Description: kubeHelp,
		Flags: slices.Concat(runFlags(), faultFlags(), []cli.Flag{
			&cli.StringFlag{Name: "pvc", Category: cluster, Usage: "test the existing claim `NAME`, in a directory of the run's own"},
			&cli.StringFlag{Name: "storage-class", Category: cluster, Usage: "test a new claim of the class `NAME`, and delete it"},
			&cli.StringFlag{Name: "size", Category: cluster, Value: "1Gi", Usage: "the `SIZE` of the new claim"},
			&cli.StringFlag{Name: "namespace", Aliases: []string{"n"}, Category: cluster, Usage: "work in the namespace `NAME`", DefaultText: "kubectl's"},
			&cli.StringFlag{Name: "context", Category: cluster, Usage: "use the kubeconfig's context `NAME`", DefaultText: "kubectl's"},
			&cli.StringFlag{Name: "image", Category: cluster, Value: "busybox:1.37", Usage: "the pods' `IMAGE`: any with sh and the tools of busybox"},
			&cli.StringFlag{Name: "user", Category: cluster, Usage: "run the pods as the application's `UID[:GID]`", DefaultText: "the one that the cluster assigns, or 65534"},
			&cli.BoolFlag{Name: "allow-fs-group", Category: cluster, Usage: "mount the claim of --pvc although the cluster adds an fsGroup, with which the kubelet may change every file's group"},
			&cli.DurationFlag{Name: "start-timeout", Category: cluster, Value: 5 * time.Minute, Usage: "the longest `TIME` to wait for the volume and the pods"},
			&cli.DurationFlag{Name: "lifetime", Category: cluster, Value: 2 * time.Hour, Usage: "the `TIME` after which the cluster deletes the pods and the new claim by itself"},
			&cli.BoolFlag{Name: "print", Category: cluster, Usage: "print the manifests, and ask no cluster"},
			timeoutFlag(),
		}),
		Action: testVolume,
	}
}

func testVolume(c *cli.Context) error {
	spec, err := readKubeSpec(c)
	if err != nil {
		return usageError{err}
	}
	if c.Bool("print") {
		return spec.Print(c.App.Writer)
	}
	t, err := readRunJob(c)
	if err != nil {
		return err
	}
	if err := t.readOut(c); err != nil {
		return err
	}
	if t.Trace == protocol.TraceOn {
		return ui.WithHint(errors.New("--trace on needs root, and the pods have no privilege"), "leave it out: on NFS the run then counts RPCs from mountstats")
	}
	for _, f := range fault.All() {
		if slices.Contains(commaList(c, "fault"), string(f.Kind)) && !t.Hooks.UsedFor(f) {
			return ui.WithHint(usageErrorf("the pods have no privilege, so --fault %s needs hooks", f.Kind), fmt.Sprintf("add --hook %s=COMMAND --hook %s=COMMAND", f.Make.Name, f.Undo.Name))
		}
	}
	catchSIGPIPE()
	pods := kube.New(spec, t.Status)
	defer func() {
		// A failed clean-up does not change the exit status: the cluster deletes the rest by itself.
		if err := pods.Remove(c.Context); err != nil {
			complain(c.App.ErrWriter, err)
		}
	}()
	t.Dialer = transport.Dialer{Timeout: spec.Timeout}
	if t.Targets, t.Dialer.Via, err = pods.Start(c.Context); err != nil {
		return err
	}
	t.Label, t.Settings.Reach = cmp.Or(t.Label, spec.Claim, spec.StorageClass), kubeWords(c)
	return adviseForPods(t.execute(c))
}

// adviseForPods replaces the advice that names flags of run.
func adviseForPods(err error) error {
	if _, notStarted := errors.AsType[transport.DialError](err); notStarted {
		return ui.WithHint(err, "check that kubectl exec -i works in this namespace, and that --image has sh and the tools of busybox")
	}
	if errors.Is(err, workspace.ErrDenied) {
		return ui.WithHint(err, "give --user the UID:GID that the application's pods run as")
	}
	return err
}

func readKubeSpec(c *cli.Context) (spec kube.Spec, err error) {
	if c.Args().Present() {
		return spec, ui.WithHint(fmt.Errorf("kube takes no arguments, but got %q", c.Args().First()), "name the volume with --pvc or --storage-class")
	}
	if c.IsSet("size") && c.IsSet("pvc") {
		return spec, errors.New("--size goes with --storage-class: the claim of --pvc has its size")
	}
	spec = kube.Spec{
		Context: c.String("context"), Namespace: c.String("namespace"), Image: c.String("image"),
		Claim: c.String("pvc"), StorageClass: c.String("storage-class"), Size: c.String("size"),
		Lifetime: c.Duration("lifetime"), StartTimeout: c.Duration("start-timeout"), Timeout: c.Duration("timeout"),
	}
	spec.AllowFSGroup, spec.SurviveReboot, spec.Architectures = c.Bool("allow-fs-group"), c.IsSet("fault"), transport.Architectures()
	if c.IsSet("user") {
		spec.User = new(kube.User)
		*spec.User, err = kube.ParseUser(c.String("user"))
	}
	return spec, cmp.Or(spec.Check(), err, mustBePositive(c, "lifetime", "start-timeout", "timeout"))
}

// kubeWords returns the command that tests the same volume again.
func kubeWords(c *cli.Context) []string {
	words := []string{"kube"}
	for _, flag := range []string{"context", "namespace", "pvc", "storage-class", "size", "image", "user"} {
		if c.IsSet(flag) {
			words = append(words, "--"+flag, c.String(flag))
		}
	}
	if c.Bool("allow-fs-group") {
		words = append(words, "--allow-fs-group")
	}
	return words
}
