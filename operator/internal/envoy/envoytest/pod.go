// Package envoytest runs the operator's Envoy configuration on loopback, for tests and benchmarks.
package envoytest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/authority"
	"pingpong.dev/operator/internal/envoy"
	"pingpong.dev/operator/internal/names"
)

// Host is the DNS name of every pod.
const Host = "localhost"

// Cluster is the cluster that every pod belongs to.
var Cluster = &v1alpha1.PingPongCluster{ObjectMeta: metav1.ObjectMeta{Name: "chat", Namespace: "news"}}

// Pod is one proxy's ports and volumes.
type Pod struct {
	envoy.Proxy
	// Workers is the number of threads that Envoy serves on.
	Workers int
	// reserved keeps other pods from being given the same ports.
	reserved []net.Listener
}

// NewPod lays out a pod's volumes under dir as they are before the gate: roots, and no key.
func NewPod(dir string, role names.Role, ca *authority.Authority) (*Pod, error) {
	p := &Pod{Proxy: envoy.InPod(Cluster, role, "cluster.local"), Workers: 2}
	p.Listen, p.EntryHost, p.CopyHosts[names.Backend] = "127.0.0.1", "127.0.0.1", Host
	for name, volume := range map[string]*string{
		"config": &p.Dirs.Config, "identity": &p.Dirs.Identity, "trust": &p.Dirs.Trust, "public": &p.Dirs.Public,
	} {
		*volume = filepath.Join(dir, name)
		if err := os.MkdirAll(*volume, 0o700); err != nil {
			return nil, err
		}
	}
	for _, port := range []*uint32{&p.Ports.Node, &p.Ports.Inbound, &p.Ports.Egress, &p.Ports.Stats, &p.Ports.Admin} {
		listener, err := net.Listen("tcp", Address(0))
		if err != nil {
			return nil, err
		}
		p.reserved = append(p.reserved, listener)
		*port = uint32(netip.MustParseAddrPort(listener.Addr().String()).Port())
	}
	public, err := Issue(ca, authority.Subject{Role: names.Backend, Host: Host})
	if err != nil {
		return nil, err
	}
	return p, errors.Join(p.Trust(ca), Replace(p.Dirs.Public, "tls.crt", public), Replace(p.Dirs.Public, "tls.key", public))
}

// Admit gives the pod the key and certificate of its role.
func (p *Pod) Admit(ca *authority.Authority) error {
	identity, err := Issue(ca, authority.Subject{Role: p.Role, Host: Host})
	if err != nil {
		return err
	}
	return Replace(p.Dirs.Identity, names.FileIdentity, identity)
}

// Trust replaces the pod's roots.
func (p *Pod) Trust(cas ...*authority.Authority) error {
	var bundle []byte
	for _, ca := range cas {
		bundle = append(bundle, authority.PEM(ca.Root)...)
	}
	return Replace(p.Dirs.Trust, names.FileTrust, bundle)
}

// Command writes the configuration, frees the pod's ports, and returns the Envoy on the PATH as a pod starts it.
func (p *Pod) Command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	for name, content := range p.Files() {
		if err := Replace(p.Dirs.Config, name, []byte(content)); err != nil {
			return nil, err
		}
	}
	for _, listener := range p.reserved {
		if err := listener.Close(); err != nil {
			return nil, err
		}
	}
	p.reserved = nil
	//nolint:gosec // The arguments are the operator's own.
	command := exec.CommandContext(ctx, "envoy", append(args, "--config-path", filepath.Join(p.Dirs.Config, envoy.FileBootstrap),
		"--concurrency", strconv.Itoa(p.Workers), "--disable-hot-restart", "--log-level", "warn")...)
	return command, command.Err
}

// Ready is the pod's readiness probe.
func (p *Pod) Ready() error {
	response, err := http.Get(fmt.Sprintf("http://%s/ready", Address(p.Ports.Stats)))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

// Address is a port on loopback.
func Address(port uint32) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// Replace writes a file by a rename, which is what Envoy watches for.
func Replace(dir, name string, content []byte) error {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Issue returns a certificate and its new key, as PEM.
func Issue(ca *authority.Authority, subject authority.Subject) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	certificate, err := ca.Sign(key.Public(), subject, time.Now(), 2*time.Hour)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return append(authority.PEM(certificate), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})...), nil
}
