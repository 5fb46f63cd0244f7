// These tests run the whole operator, under its chart's RBAC, against a real API server. There is
// no kubelet, workload controller, cert-manager or Rust process here: world_test.go and pod_test.go
// stand in for them, and the Kubernetes suite has the real ones.
package manager_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/manager"
	"pingpong.dev/operator/internal/manifests"
)

const (
	repository        = "../../.."
	operatorNamespace = "pingpong-system"
)

var (
	api         client.Client
	asAdmin     *rest.Config
	asOperator  *rest.Config
	controlPort int
	statusPort  int
	// stopOperator ends the running operator, and waits for it.
	stopOperator func()
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})))
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		log.Fatal("run these tests with make test-operator")
	}
	certManager := output("go", "list", "-m", "-f", "{{.Dir}}", "github.com/cert-manager/cert-manager")
	environment := &envtest.Environment{
		CRDDirectoryPaths:     []string{filepath.Join(repository, "crds"), filepath.Join(certManager, "deploy", "crds")},
		ErrorIfCRDPathMissing: true,
		// The defaults are too short while other packages' tests share two cores.
		ControlPlaneStartTimeout: 2 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: time.Minute},
	}
	environment.ControlPlane.GetAPIServer().Configure().Append("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	admin, err := environment.Start()
	if err != nil {
		log.Fatal(errors.Join(err, environment.Stop())) // After a refused CRD, the API server still runs.
	}
	code := 1
	if err = install(environment, admin); err == nil {
		code = m.Run()
		stopOperator()
	}
	if err := errors.Join(err, environment.Stop()); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

func install(environment *envtest.Environment, admin *rest.Config) error {
	scheme, err := manager.Scheme()
	if err != nil {
		return err
	}
	if api, err = client.New(admin, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	asAdmin = admin
	if err := api.Create(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: operatorNamespace}}); err != nil {
		return err
	}
	if err := applyChart("pingpong-operator"); err != nil {
		return err
	}
	user, err := environment.AddUser(envtest.User{Name: "system:serviceaccount:" + operatorNamespace + ":pingpong-operator"}, admin)
	if err != nil {
		return err
	}
	asOperator = user.Config()

	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	second, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	controlPort, statusPort = probe.Addr().(*net.TCPAddr).Port, second.Addr().(*net.TCPAddr).Port
	return errors.Join(probe.Close(), second.Close(), startOperator(manifests.Scraping{}))
}

func applyChart(release string, args ...string) error {
	chart := output("helm", append([]string{"template", release, filepath.Join(repository, "charts/pingpong-operator"), "--namespace", operatorNamespace}, args...)...)
	for document := range strings.SplitSeq(chart, "\n---\n") {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(document), object); err != nil {
			return err
		}
		if err := api.Apply(context.Background(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("helm")); err != nil {
			return fmt.Errorf("%s: %w", object.GetKind(), err)
		}
	}
	return nil
}

// replaceOperator is only for tests that are not parallel, since all share the operator.
func replaceOperator(t *testing.T, scraping manifests.Scraping) {
	stopOperator()
	require.NoError(t, startOperator(scraping))
}

func startOperator(scraping manifests.Scraping) error {
	return startOperatorAs(asOperator, scraping, false)
}

func startOperatorAs(user *rest.Config, scraping manifests.Scraping, serversOnly bool) error {
	operator, err := manager.New(user, manager.Options{
		Installation: manifests.Installation{
			Namespace: operatorNamespace, ClusterDomain: "cluster.local", CollateralURL: "http://attestor.test:7100",
			EnvoyImage: "envoy", AgentImage: "agent", SimulatedImage: "simulated", PIRImage: "pir", DropImage: "drop", RelayImage: "relay",
			SGXImages: map[v1alpha1.EnclaveSize]string{"1Gi": "sgx-1g", "4Gi": "sgx-4g", "16Gi": "sgx-16g"},
			Scraping:  scraping,
		},
		Attestor: fakeAttestor{}, ControlPort: controlPort, StatusPort: statusPort, MetricsListen: "0", HealthListen: "0",
		ServersOnly: serversOnly,
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := operator.Start(ctx); err != nil {
			log.Print("the operator failed: ", err)
		}
	}()
	stopOperator = func() {
		cancel()
		<-stopped
	}
	return nil
}

func output(name string, args ...string) string {
	command := exec.Command(name, args...)
	command.Stderr = os.Stderr
	text, err := command.Output()
	if err != nil {
		log.Panicf("%s: %v", name, err)
	}
	return strings.TrimSpace(string(text))
}
