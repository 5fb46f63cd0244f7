// Package kubernetes_test runs the product on a real Kubernetes. Start it with `make e2e`.
//
// Each test has namespaces of its own and shares only the operator. One that disturbs the operator, or
// needs the whole machine, leaves out t.Parallel and so runs alone.
package kubernetes_test

import (
	"errors"
	"log"
	"os"
	"testing"

	"pingpong.dev/e2e/kubernetes/harness"
)

func TestMain(m *testing.M) {
	if err := harness.SelectKubernetes(); err != nil {
		log.Fatal(err)
	}
	// Clients would send even a forwarded port through the user's proxy.
	for _, name := range []string{"no_proxy", "NO_PROXY"} {
		if err := os.Setenv(name, "127.0.0.1,"+os.Getenv(name)); err != nil {
			log.Fatal(err)
		}
	}
	err := harness.InstallOperator()
	if err == nil {
		m.Run()
	} else {
		log.Print(harness.OperatorLog(40))
	}
	if err = errors.Join(err, harness.RemoveOperator()); err != nil {
		log.Fatal(err)
	}
}
