package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"locktrial/internal/fault"
	"locktrial/internal/kube"
	"locktrial/internal/protocol"
	"locktrial/internal/remote/transport"
	"locktrial/internal/runner/workspace"
	"locktrial/internal/ui"
)

const clusterCategory = "In a Kubernetes cluster"

// volumeFlags name a volume in the place of targets.
func volumeFlags() []cli.Flag {
	const cluster = clusterCategory
	return []cli.Flag{
		&cli.StringFlag{Name: "pvc", Category: cluster, Usage: "test the existing claim `NAME`, in a directory of the run's own"},
		&cli.StringFlag{Name: "storage-class", Category: cluster, Usage: "test a new claim of the class `NAME`, and delete it"},
		&cli.StringFlag{Name: "size", Category: cluster, Value: "1Gi", Usage: "the `SIZE` of the new claim"},
		&cli.StringFlag{Name: "namespace", Aliases: []string{"n"}, Category: cluster, Usage: "work in the namespace `NAME`", DefaultText: "kubectl's"},
		&cli.StringFlag{Name: "context", Category: cluster, Usage: "use the kubeconfig's context `NAME`", DefaultText: "kubectl's"},
		&cli.StringSliceFlag{Name: "node", Category: cluster, Usage: "put a pod on the node `NAME`; repeatable or comma-separated", DefaultText: "two that the scheduler picks"},
		&cli.StringSliceFlag{Name: "zone", Category: cluster, Usage: "put a pod in the zone `NAME`, or two if it is the only one; repeatable or comma-separated"},
		&cli.BoolFlag{Name: "all-nodes", Category: cluster, Usage: "put a pod on every node, or on every node of --zone"},
		&cli.StringSliceFlag{Name: "toleration", Category: cluster, Usage: "use nodes with the taint `KEY[=VALUE][:EFFECT]` too, or with any for *; repeatable"},
		&cli.StringFlag{Name: "image", Category: cluster, Value: "busybox:1.37", Usage: "the pods' `IMAGE`: any with sh and the tools of busybox"},
		&cli.StringSliceFlag{Name: "pull-secret", Category: cluster, Usage: "pull the image with the secret `NAME`; repeatable"},
		&cli.BoolFlag{Name: "allow-fs-group", Category: cluster, Usage: "mount the claim of --pvc although the cluster adds an fsGroup, with which the kubelet may change every file's group"},
		&cli.DurationFlag{Name: "start-timeout", Category: cluster, Value: 5 * time.Minute, Usage: "the longest `TIME` to wait for the volume and the pods"},
		&cli.DurationFlag{Name: "lifetime", Category: cluster, Value: 2 * time.Hour, Usage: "the `TIME` after which the cluster deletes the pods and the new claim by itself"},
		&cli.BoolFlag{Name: "print", Category: cluster, Usage: "print the manifests, and ask no cluster"},
	}
}

// givenFlags returns the names of those flags that are set.
func givenFlags(c *cli.Context, flags []cli.Flag) (names []string) {
	for _, flag := range flags {
		if name := flag.Names()[0]; c.IsSet(name) {
			names = append(names, name)
		}
	}
	return names
}

func namesVolume(c *cli.Context) bool {
	return c.Command.Name == kubeName || len(givenFlags(c, volumeFlags())) > 0
}

// readVolume reads what takes the place of targets in a cluster.
func (t *runJob) readVolume(c *cli.Context, words []string) (err error) {
	forHosts := slices.DeleteFunc(givenFlags(c, connectionFlags()), func(name string) bool { return name == "timeout" })
	switch {
	case len(words) > 0 && c.Command.Name == kubeName:
		return ui.WithHint(usageErrorf("kube takes no arguments, but got %q", words[0]), "name the volume with --pvc or --storage-class")
	case len(words) > 0:
		return usageErrorf("--%s is for a volume in Kubernetes, which takes the place of targets such as %q", givenFlags(c, volumeFlags())[0], words[0])
	case len(forHosts) > 0:
		return usageErrorf("--%s is for targets, and pods are reached through kubectl", forHosts[0])
	case c.Bool("dry-run"):
		return ui.WithHint(usageErrorf("--dry-run changes nothing, but a plan for a volume needs its pods"), "--print shows what would be made")
	}
	if t.volume, err = readKubeSpec(c); err != nil {
		return usageError{err}
	}
	t.Dialer, t.Label = transport.Dialer{Timeout: t.volume.Timeout}, cmp.Or(t.Label, t.volume.Claim, t.volume.StorageClass)
	t.Settings.Reach = volumeWords(c)
	if t.Trace == protocol.TraceOn {
		return ui.WithHint(errors.New("--trace on needs root, and the pods have no privilege"), "leave it out: on NFS the run then counts RPCs from mountstats")
	}
	for _, f := range fault.All() {
		if slices.Contains(commaList(c, "fault"), string(f.Kind)) && !t.Hooks.UsedFor(f) {
			return ui.WithHint(usageErrorf("the pods have no privilege, so --fault %s needs hooks", f.Kind), fmt.Sprintf("add --hook %s=COMMAND --hook %s=COMMAND", f.Make.Name, f.Undo.Name))
		}
	}
	return nil
}

func readKubeSpec(c *cli.Context) (_ *kube.Spec, err error) {
	if c.IsSet("size") && c.IsSet("pvc") {
		return nil, errors.New("--size goes with --storage-class: the claim of --pvc has its size")
	}
	spec := &kube.Spec{
		Context: c.String("context"), Namespace: c.String("namespace"), Image: c.String("image"), PullSecrets: commaList(c, "pull-secret"),
		Claim: c.String("pvc"), StorageClass: c.String("storage-class"), Size: c.String("size"),
		Placement: kube.Placement{Nodes: commaList(c, "node"), Zones: commaList(c, "zone"), AllNodes: c.Bool("all-nodes")},
		Survey:    c.Command.Name == checkName, MostPods: mostTargets(c),
		Lifetime: c.Duration("lifetime"), StartTimeout: c.Duration("start-timeout"), Timeout: c.Duration("timeout"),
	}
	spec.AllowFSGroup, spec.SurviveReboot, spec.Architectures = c.Bool("allow-fs-group"), c.IsSet("fault") || c.IsSet("hook"), transport.Architectures()
	for _, text := range commaList(c, "toleration") {
		toleration, err := kube.ParseToleration(text)
		if err != nil {
			return nil, err
		}
		spec.Tolerations = append(spec.Tolerations, toleration)
	}
	if c.IsSet("user") {
		spec.User = new(kube.User)
		*spec.User, err = kube.ParseUser(c.String("user"))
	}
	return spec, cmp.Or(spec.Check(), err, mustBePositive(c, "lifetime", "start-timeout", "timeout"))
}

// volumeWords returns the command that tests the same volume again.
func volumeWords(c *cli.Context) []string {
	words := []string{kubeName}
	if c.Command.Name == checkName {
		words = []string{checkName}
	}
	for _, flag := range []string{"context", "namespace", "pvc", "storage-class", "size", "image", "user"} {
		if c.IsSet(flag) {
			words = append(words, "--"+flag, c.String(flag))
		}
	}
	for _, flag := range []string{"node", "zone", "toleration", "pull-secret"} {
		if c.IsSet(flag) {
			words = append(words, "--"+flag, strings.Join(commaList(c, flag), ","))
		}
	}
	for _, flag := range []string{"all-nodes", "allow-fs-group"} {
		if c.Bool(flag) {
			words = append(words, "--"+flag)
		}
	}
	return words
}

// withHosts does the work. For a volume it makes the pods first, and deletes them afterwards.
func (t *runJob) withHosts(c *cli.Context, work func() error) error {
	if t.volume == nil {
		return work()
	} else if c.Bool("print") {
		return t.volume.Print(c.App.Writer)
	}
	catchSIGPIPE()
	pods := kube.New(*t.volume, t.Status)
	defer func() {
		// A failed clean-up does not change the exit status: the cluster deletes the rest by itself.
		if err := pods.Remove(c.Context); err != nil {
			complain(c.App.ErrWriter, err)
		}
	}()
	hosts, err := pods.Start(c.Context)
	if err != nil {
		return err
	}
	t.Targets, t.Dialer.Via, t.Dialer.Unreachable = hosts.Targets, hosts.Via, hosts.NotStarted
	return adviseForPods(work())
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
