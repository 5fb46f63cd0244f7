// Package authority is a cluster's mesh CA. Its key exists only in this process's memory.
package authority

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/names"
)

const (
	// rotateAfter leaves the root ample time to outlive its last certificate.
	rotateAfter  = 30 * 24 * time.Hour
	rootLifetime = 2 * rotateAfter
	clockSkew    = 5 * time.Minute
)

// Authority signs for one cluster under one policy. A new policy gets a new Authority, so a
// certificate says which policy its holder passed, and dropping a root revokes all under it.
type Authority struct {
	// Policy is the JSON that evidence must pass.
	Policy []byte
	// Created is when the key was made.
	Created time.Time
	// Root is the CA's certificate.
	Root *x509.Certificate
	// Operator is what the operator presents to control ports.
	Operator tls.Certificate

	cluster *v1alpha1.PingPongCluster
	key     crypto.Signer

	mu         sync.Mutex
	challenges map[string]Challenge
	trustedBy  map[types.UID]bool
}

// Subject is who a certificate is for. Nothing in it comes from the holder.
type Subject struct {
	Role names.Role
	// Host is a DNS name to add, if any.
	Host string
}

// New makes a CA for the cluster's current policy.
func New(c *v1alpha1.PingPongCluster, now time.Time) (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		// Several roots share a bundle, and verifiers look them up by name.
		Subject:               pkix.Name{CommonName: "PingPong mesh " + rand.Text()},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(rootLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
	root, err := create(template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	a := &Authority{
		Policy: formats.Policy(c), Created: now, Root: root, cluster: c.DeepCopy(), key: key,
		challenges: map[string]Challenge{}, trustedBy: map[types.UID]bool{},
	}

	operatorKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	operator, err := a.Sign(operatorKey.Public(), Subject{Role: names.Operator, Host: names.OperatorHost(c)}, now, rootLifetime)
	if err != nil {
		return nil, err
	}
	a.Operator = tls.Certificate{Certificate: [][]byte{operator.Raw}, PrivateKey: operatorKey}
	return a, nil
}

// Sign certifies that key belongs to subject. The caller has established that it does.
func (a *Authority) Sign(key crypto.PublicKey, subject Subject, now time.Time, lifetime time.Duration) (*x509.Certificate, error) {
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: string(subject.Role)},
		URIs:                  []*url.URL{names.Identity(a.cluster, subject.Role)},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(lifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           usages[subject.Role],
		BasicConstraintsValid: true,
	}
	if subject.Host != "" {
		template.DNSNames = []string{subject.Host}
	}
	return create(template, a.Root, key, a.key)
}

var usages = map[names.Role][]x509.ExtKeyUsage{
	names.Operator:  {x509.ExtKeyUsageClientAuth},
	names.Gateway:   {x509.ExtKeyUsageClientAuth},
	names.Entry:     {x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
	names.Directory: {x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
	names.Backend:   {x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
}

// RequestedKey returns the key of a DER CSR whose sender holds that key.
func RequestedKey(csr []byte) (crypto.PublicKey, error) {
	request, err := x509.ParseCertificateRequest(csr)
	if err != nil {
		return nil, fmt.Errorf("the CSR does not parse: %w", err)
	}
	if key, ok := request.PublicKey.(*ecdsa.PublicKey); !ok || key.Curve != elliptic.P256() {
		return nil, errors.New("the CSR's key is not ECDSA P-256")
	}
	if err := request.CheckSignature(); err != nil {
		return nil, fmt.Errorf("the CSR is not signed by its key: %w", err)
	}
	return request.PublicKey, nil
}

// MarkTrustedBy records that a pod has accepted this authority's root.
func (a *Authority) MarkTrustedBy(pod types.UID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.trustedBy[pod] = true
}

// TrustedBy reports whether a pod has accepted this authority's root.
func (a *Authority) TrustedBy(pod types.UID) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.trustedBy[pod]
}

func create(template, parent *x509.Certificate, key crypto.PublicKey, signer crypto.Signer) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key, signer)
	if err != nil {
		return nil, fmt.Errorf("signing a certificate: %w", err)
	}
	return x509.ParseCertificate(der)
}
