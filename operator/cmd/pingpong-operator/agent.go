package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path"
	"time"

	"pingpong.dev/operator/internal/agent"
	"pingpong.dev/operator/internal/names"
)

func runAgent(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("pingpong-operator agent", flag.ExitOnError)
	operator := flags.String("operator", "", "the DNS name that the operator's certificate must carry (required)")
	listen := flags.String("listen", fmt.Sprintf("0.0.0.0:%d", names.PortControl), "the control port's address")
	trust := flags.String("trust", path.Join(names.DirTrust, names.FileTrust), "the roots above the operator's certificate")
	dir := flags.String("tls-dir", names.DirIdentity, "where to put the key and certificate for Envoy")
	parse(flags, args, "operator")

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", *listen)
	if err != nil {
		return err
	}
	return agent.Serve(ctx, listener, &agent.Agent{Dir: *dir}, *trust, *operator)
}

// runWatch ends when a file changes.
func runWatch(ctx context.Context, args []string) error { //nolint:unparam // Every command has this type.
	flags := flag.NewFlagSet("pingpong-operator watch", flag.ExitOnError)
	file := flags.String("file", "", "the file to watch (required)")
	parse(flags, args, "file")

	if agent.Watch(*file, 2*time.Second)(ctx) {
		slog.New(slog.NewJSONHandler(os.Stderr, nil)).Info("the file has changed, so the operator will replace this pod", "file", *file)
	}
	return nil
}
