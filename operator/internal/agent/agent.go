// Package agent serves the control port in a pod that has no enclave to do it: a gateway, a worker
// or a store. It makes the pod's mesh key, so that this key too is in no Secret.
package agent

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"pingpong.dev/operator/internal/authority"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pb"
)

// Agent is the Control service of such a pod.
type Agent struct {
	pb.UnimplementedControlServer

	// Dir is where Envoy looks for the key and certificate.
	Dir string

	mu        sync.Mutex
	pending   *ecdsa.PrivateKey
	installed []byte
}

// GetStatus reports the certificate that this process last installed.
func (a *Agent) GetStatus(context.Context, *pb.GetStatusRequest) (*pb.GetStatusResponse, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return &pb.GetStatusResponse{Certificate: a.installed}, nil
}

// Challenge makes a fresh key. There is no quote to bind it to the nonce with.
func (a *Agent) Challenge(context.Context, *pb.ChallengeRequest) (*pb.ChallengeResponse, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	csr, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pending = key
	return &pb.ChallengeResponse{Csr: csr}, nil
}

// InstallCertificate hands Envoy the certificate and its key in one file, by one rename.
func (a *Agent) InstallCertificate(_ context.Context, request *pb.InstallCertificateRequest) (*pb.InstallCertificateResponse, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.pending == nil {
		return nil, status.Error(codes.FailedPrecondition, "no key awaits a certificate; send a challenge first")
	}
	certificate, err := x509.ParseCertificate(request.GetCertificate())
	if err != nil || !a.pending.PublicKey.Equal(certificate.PublicKey) {
		return nil, status.Error(codes.InvalidArgument, "this is not a certificate for the key of the latest challenge")
	}
	key, err := x509.MarshalPKCS8PrivateKey(a.pending)
	if err != nil {
		return nil, err
	}
	identity := append(authority.PEM(certificate), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	path := filepath.Join(a.Dir, names.FileIdentity)
	if err := os.WriteFile(path+".new", identity, 0o600); err != nil {
		return nil, err
	}
	if err := os.Rename(path+".new", path); err != nil {
		return nil, err
	}
	a.pending, a.installed = nil, certificate.Raw
	return &pb.InstallCertificateResponse{}, nil
}
