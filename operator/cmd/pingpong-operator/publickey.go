package main

import (
	"context"
	"flag"
	"os"

	corev1 "k8s.io/api/core/v1"

	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/serverkey"
)

func runPublicKey(_ context.Context, args []string) error {
	flags := flag.NewFlagSet("pingpong-operator public-key", flag.ExitOnError)
	output := flags.String("output", corev1.TerminationMessagePathDefault, "where to write the public key of $"+names.EnvServerKey)
	parse(flags, args)

	public, err := serverkey.Public(os.Getenv(names.EnvServerKey))
	if err != nil {
		return err
	}
	return os.WriteFile(*output, []byte(public), 0o600) //nolint:gosec // The path is this program's own flag.
}
