// Command loopback-mesh runs a cluster's Envoys on loopback, for pingpong-bench: a gateway, and the sidecars of
// one entry and one backend. It prints where they are as a line of JSON, and stops them when standard input ends.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"pingpong.dev/operator/internal/authority"
	"pingpong.dev/operator/internal/envoy/envoytest"
	"pingpong.dev/operator/internal/names"
)

const startTimeout = time.Minute

type mesh struct {
	// Root signs the gateway's public certificate. It is PEM.
	Root    string               `json:"root"`
	Proxies map[names.Role]proxy `json:"proxies"`
}

type proxy struct {
	PID     int    `json:"pid"`
	Inbound string `json:"inbound"`
	Egress  string `json:"egress"`
	// Node is where the pod's node must listen.
	Node string `json:"node"`
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run() error {
	dir, err := os.MkdirTemp("", "loopback-mesh")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ca, err := authority.New(envoytest.Cluster, time.Now())
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	// With SIGPIPE, a caller that dies before it has read the line leaves no Envoy behind.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()

	started := mesh{Root: string(authority.PEM(ca.Root)), Proxies: map[names.Role]proxy{}}
	var next *envoytest.Pod
	for _, role := range []names.Role{names.Backend, names.Entry, names.Gateway} {
		pod, err := envoytest.NewPod(filepath.Join(dir, string(role)), role, ca)
		if err != nil {
			return err
		}
		if err := pod.Admit(ca); err != nil {
			return err
		}
		if next != nil {
			pod.Ports.Peer = next.Ports.Inbound
		}
		if started.Proxies[role], err = start(ctx, pod, &running); err != nil {
			return fmt.Errorf("starting the %s's Envoy: %w", role, err)
		}
		next = pod
	}
	if err := json.NewEncoder(os.Stdout).Encode(started); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // A failed read is an end too.
		stop()
	}()
	<-ctx.Done()
	return nil
}

// start returns once the pod's Envoy is ready. It is killed when ctx ends.
func start(ctx context.Context, pod *envoytest.Pod, running *sync.WaitGroup) (proxy, error) {
	command, err := pod.Command(ctx)
	if err != nil {
		return proxy{}, err
	}
	command.Stderr = os.Stderr
	if err := command.Start(); err != nil {
		return proxy{}, err
	}
	waiting, giveUp := context.WithTimeout(ctx, startTimeout)
	defer giveUp()
	running.Go(func() {
		_ = command.Wait() // Its own log says why it ended.
		giveUp()
	})
	for err := pod.Ready(); err != nil; err = pod.Ready() {
		select {
		case <-waiting.Done():
			return proxy{}, err
		case <-time.After(20 * time.Millisecond):
		}
	}
	return proxy{
		PID:     command.Process.Pid,
		Inbound: envoytest.Address(pod.Ports.Inbound),
		Egress:  envoytest.Address(pod.Ports.Egress),
		Node:    envoytest.Address(pod.Ports.Node),
	}, nil
}
