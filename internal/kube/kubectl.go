package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"locktrial/internal/base/proc"
	"locktrial/internal/ui"
)

// kubectl is the user's own, so that their kubeconfig and credential plugins apply.
type kubectl struct {
	context, namespace string
	timeout            time.Duration
}

func (k kubectl) words(args ...string) []string {
	words := []string{"kubectl"}
	if k.context != "" {
		words = append(words, "--context="+k.context)
	}
	if k.namespace != "" {
		words = append(words, "--namespace="+k.namespace)
	}
	return slices.Concat(words, args)
}

// run returns what kubectl printed, even if it failed.
func (k kubectl) run(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, k.timeout, fmt.Errorf("kubectl %s: no answer within %s", args[0], ui.Duration(k.timeout)))
	defer cancel()
	words := k.words(args...)
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	var stderr ui.Tail
	command.Stdin, command.Stderr, command.WaitDelay = bytes.NewReader(input), &stderr, time.Second
	// In a session of its own, Ctrl-C cannot cut a creation or a deletion short.
	proc.Detach(command)
	output, err := command.Output()
	switch {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return nil, ui.WithHint(errors.New("kubectl is not on the PATH"), "install it; --print shows the manifests without it")
	}
	return output, fmt.Errorf("kubectl %s: %s", args[0], cmp.Or(stderr.String(), err.Error()))
}

// ask returns the object that kubectl prints, or the zero one if it prints nothing.
func ask[Object any](ctx context.Context, k kubectl, input []byte, args ...string) (object Object, err error) {
	output, err := k.run(ctx, input, append(args, "--output=json")...)
	if err != nil || len(bytes.TrimSpace(output)) == 0 {
		return object, err
	}
	if err := json.Unmarshal(output, &object); err != nil {
		return object, fmt.Errorf("reading the answer of kubectl %s: %w", args[0], err)
	}
	return object, nil
}

// create ignores Ctrl-C, or else the object could appear after the clean-up.
func create[Manifest job | daemonSet | claim](ctx context.Context, k kubectl, manifest Manifest) (header, error) {
	input, err := json.Marshal(manifest)
	if err != nil {
		return header{}, err
	}
	return ask[header](context.WithoutCancel(ctx), k, input, "create", "--filename=-")
}
