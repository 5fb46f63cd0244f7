// Command pingpong-operator runs PingPong's clusters and servers. It also runs in their pods: with the argument "agent"
// it holds the pod's mesh key, with "public-key" it reports a server's public key, and with "idle" it only waits.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/manager"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pb"
)

const version = "0.2.0"

func main() {
	run, args := runOperator, os.Args[1:]
	commands := map[string]func(context.Context, []string) error{"agent": runAgent, "public-key": runPublicKey, "idle": runIdle, "watch": runWatch}
	if len(args) > 0 && commands[args[0]] != nil {
		run, args = commands[args[0]], args[1:]
	}
	if err := run(ctrl.SetupSignalHandler(), args); err != nil {
		fmt.Fprintln(os.Stderr, "pingpong-operator:", err)
		os.Exit(1)
	}
}

func runOperator(ctx context.Context, args []string) error {
	options := manager.Options{ControlPort: names.PortControl, StatusPort: names.PortMetrics}
	options.SGXImages = map[v1alpha1.EnclaveSize]string{
		"1Gi": "pingpong-node-sgx-1g:" + version, "4Gi": "pingpong-node-sgx-4g:" + version, "16Gi": "pingpong-node-sgx-16g:" + version,
	}
	flags := flag.NewFlagSet("pingpong-operator", flag.ExitOnError)
	flags.StringVar(&options.Namespace, "namespace", "", "the operator's own namespace (required)")
	flags.StringVar(&options.CollateralURL, "collateral-url", "", "the attestor's URL, as SGX nodes reach it (required)")
	flags.StringVar(&options.EnvoyImage, "envoy-image", "", "Envoy's image (required)")
	flags.StringVar(&options.ClusterDomain, "cluster-domain", "cluster.local", "the DNS suffix of this Kubernetes cluster")
	flags.StringVar(&options.AgentImage, "agent-image", "pingpong-operator:"+version, "this program's image")
	flags.StringVar(&options.SimulatedImage, "simulated-image", "pingpong-node-simulated:"+version, "the simulated node's image")
	flags.StringVar(&options.PIRImage, "pir-image", "pingpong-pir:"+version, "the image of a PIR cluster's store and workers")
	flags.StringVar(&options.DropImage, "drop-image", "pingpong-drop:"+version, "the image of drop servers")
	flags.StringVar(&options.RelayImage, "relay-image", "pingpong-relay:"+version, "the image of relays and guards")
	flags.BoolVar(&options.ServersOnly, "servers-only", false, "run drop servers, relays and guards but no clusters, and so do without cert-manager")
	flags.Func("sgx-image", "the signed node image for an enclave size, as `SIZE=IMAGE`; may be repeated", func(value string) error {
		size, image, _ := strings.Cut(value, "=")
		if _, known := options.SGXImages[v1alpha1.EnclaveSize(size)]; !known || image == "" {
			return errors.New("write 1Gi=IMAGE, 4Gi=IMAGE or 16Gi=IMAGE")
		}
		options.SGXImages[v1alpha1.EnclaveSize(size)] = image
		return nil
	})
	flags.StringVar(&options.MetricsListen, "metrics-listen", ":8080", "where to serve /metrics")
	flags.StringVar(&options.HealthListen, "health-listen", ":8081", "where to serve /healthz and /readyz")
	attestor := flags.String("attestor", fmt.Sprintf("127.0.0.1:%d", names.PortAttestor), "the attestor's address; keep it on loopback, since there is no TLS")
	scrapingFlags(flags, &options.Scraping)
	var level slog.Level
	flags.TextVar(&level, "log-level", slog.LevelInfo, "debug, info, warn or error")
	parse(flags, args, "namespace", "collateral-url", "envoy-image")

	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)

	retry := backoff.DefaultConfig
	retry.MaxDelay = 5 * retry.BaseDelay
	connection, err := grpc.NewClient("passthrough:///"+*attestor, grpc.WithNoProxy(),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: retry.MaxDelay}))
	if err != nil {
		return err
	}
	defer connection.Close()
	options.Attestor = pb.NewAttestorClient(connection)

	api, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	operator, err := manager.New(api, options)
	if err != nil {
		return err
	}
	logger.Info("starting", "version", version)
	return operator.Start(ctx)
}

// parse exits with status 2 on wrong usage.
func parse(flags *flag.FlagSet, args []string, required ...string) {
	showVersion := flags.Bool("version", false, "print the version")
	_ = flags.Parse(args) // It exits on an error.
	if *showVersion {
		fmt.Println("pingpong-operator", version)
		os.Exit(0)
	}
	refuse := func(format string, args ...any) {
		fmt.Fprintf(os.Stderr, format+"\n", args...)
		flags.Usage()
		os.Exit(2)
	}
	if flags.NArg() > 0 {
		refuse("unexpected argument %q", flags.Arg(0))
	}
	for _, name := range required {
		if flags.Lookup(name).Value.String() == "" {
			refuse("--%s is required", name)
		}
	}
}
