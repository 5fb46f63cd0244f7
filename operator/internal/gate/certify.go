package gate

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/attestor"
	"pingpong.dev/operator/internal/authority"
	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/issuer"
	"pingpong.dev/operator/internal/metrics"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pb"
	"pingpong.dev/operator/internal/pods"
)

var errIssuing = fmt.Errorf("%w for the CertificateRequest to be signed", errWaiting)

// certify takes the next step towards a fresh certificate, given the one that the pod says it holds.
func (v *visit) certify(ctx context.Context, held []byte) error {
	var err error
	switch {
	case v.request != "":
		err = v.collect(ctx)
	case v.certificate != nil && bytes.Equal(held, v.certificate.Raw) && time.Now().Before(v.renewal()):
		return v.recordCertificate(ctx)
	case time.Since(v.failed) < retryInterval:
		return v.failure // Or a failed request, being an event, would bring the next at once.
	default:
		if err = v.awaitSpread(ctx); err == nil {
			err = v.challenge(ctx)
		}
	}
	if err != nil && !errors.Is(err, errWaiting) {
		v.failure, v.failed = err, time.Now()
	}
	return err
}

// renewal is halfway through the certificate's life, or sooner if the lifetime has been cut since.
func (v *visit) renewal() time.Time {
	lifetime := min(v.certificate.NotAfter.Sub(v.installed), v.cluster.Spec.Mesh.CertificateLifetime.Duration)
	return v.installed.Add(lifetime / 2)
}

// awaitSpread holds back certificates under a new root until the pods that must accept them can.
func (v *visit) awaitSpread(ctx context.Context) error {
	if time.Since(v.ca.Created) > spreadTimeout {
		return nil
	}
	members, err := v.members(ctx)
	if err != nil {
		return err
	}
	for i := range members {
		if pods.Certified(&members[i], time.Now()) && !v.ca.TrustedBy(members[i].UID) {
			return fmt.Errorf("%w for the new root to reach every pod", errWaiting)
		}
	}
	return nil
}

func (v *visit) challenge(ctx context.Context) error {
	challenge := authority.Challenge{Nonce: make([]byte, 32), Subject: v.subject(), Opened: time.Now()}
	rand.Read(challenge.Nonce)
	answer, err := call(ctx, v.control.Challenge, &pb.ChallengeRequest{Nonce: challenge.Nonce})
	if err != nil {
		return err
	}
	key, err := authority.RequestedKey(answer.GetCsr())
	if err != nil {
		return &attestor.Refusal{Reason: "Malformed", Message: err.Error()}
	}

	// A gateway has no quote, and its identity reaches only what it offers to everyone. Nor has any
	// pod of a PIR cluster, whose clients trust none of them.
	if challenge.Subject.Role == names.Gateway || v.cluster.Spec.IsPIR() {
		certificate, err := v.ca.Sign(key, challenge.Subject, time.Now(), v.cluster.Spec.Mesh.CertificateLifetime.Duration)
		if err != nil {
			return err
		}
		return v.install(ctx, certificate)
	}

	// The issuer verifies for itself. Asking first gives a refusal its reason, and files nothing.
	verdict := attestor.Verify(ctx, v.Attestor, v.ca.Policy, challenge, answer.GetCsr(), answer.GetEvidence())
	if err := metrics.Attested(v.cluster, challenge.Subject.Role, verdict); err != nil {
		return err
	}
	if err := v.deleteRequests(ctx); err != nil {
		return err
	}
	request := issuer.NewRequest(v.cluster, v.pod, challenge.Nonce, answer.GetCsr(), answer.GetEvidence())
	v.ca.Open(request.Name, challenge)
	if err := v.Client.Create(ctx, request); err != nil {
		return fmt.Errorf("filing a CertificateRequest: %w", err)
	}
	v.request = request.Name
	return errIssuing
}

func (v *visit) subject() authority.Subject {
	subject := authority.Subject{Role: pods.Role(v.pod)}
	if subject.Role.HasCopies() {
		subject.Host = names.CopyHost(v.cluster, subject.Role, v.pod.Name, v.ClusterDomain)
	}
	return subject
}

// collect approves the request under way, and installs its certificate once it has one.
func (v *visit) collect(ctx context.Context) error {
	var request cmapi.CertificateRequest
	if err := v.Client.Get(ctx, client.ObjectKey{Namespace: v.pod.Namespace, Name: v.request}, &request); client.IgnoreNotFound(err) != nil {
		return err
	}
	if _, open := v.ca.Challenge(v.request, time.Now()); open && !issuer.Settled(&request) {
		return v.approve(ctx, &request)
	}

	v.ca.Close(v.request)
	v.request = ""
	block, _ := pem.Decode(request.Status.Certificate)
	if block == nil {
		return fmt.Errorf("the CertificateRequest was not signed: %s", whyUnsigned(&request))
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err == nil {
		err = certificate.CheckSignatureFrom(v.ca.Root)
	}
	if err != nil {
		return fmt.Errorf("the CertificateRequest holds a certificate that is not the cluster's: %w", err)
	}
	return v.install(ctx, certificate)
}

func whyUnsigned(request *cmapi.CertificateRequest) string {
	if message := issuer.Condition(request, cmapi.CertificateRequestConditionReady).Message; message != "" {
		return message
	}
	return "its challenge expired first"
}

func (v *visit) approve(ctx context.Context, request *cmapi.CertificateRequest) error {
	cached := request.Name != ""
	if !cached || issuer.Is(request, cmapi.CertificateRequestConditionApproved) || issuer.Is(request, cmapi.CertificateRequestConditionDenied) {
		return errIssuing
	}
	issuer.SetCondition(request, cmapi.CertificateRequestConditionApproved, cmmeta.ConditionTrue,
		v1alpha1.GroupVersion.Group, "filed by the gate for an attested pod")
	if err := v.Client.Status().Update(ctx, request); err != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("approving the CertificateRequest: %w", err)
	}
	return errIssuing
}

func (v *visit) deleteRequests(ctx context.Context) error {
	var requests cmapi.CertificateRequestList
	if err := v.Client.List(ctx, &requests, client.InNamespace(v.pod.Namespace), client.MatchingLabels{names.LabelPodUID: string(v.pod.UID)}); err != nil {
		return err
	}
	for i := range requests.Items {
		if err := v.Client.Delete(ctx, &requests.Items[i]); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func (v *visit) install(ctx context.Context, certificate *x509.Certificate) error {
	v.certificate, v.installed = certificate, time.Now()
	// A pod must never hold a certificate that a later operator does not know of.
	if err := v.annotate(ctx, map[string]string{pods.AnnotationPolicy: formats.Digest(v.ca.Policy)}); err != nil {
		return err
	}
	if _, err := call(ctx, v.control.InstallCertificate, &pb.InstallCertificateRequest{Certificate: certificate.Raw}); err != nil {
		return err
	}
	return v.recordCertificate(ctx)
}

func (v *visit) recordCertificate(ctx context.Context) error {
	return v.annotate(ctx, map[string]string{
		pods.AnnotationRoot:        v.ca.RootID(),
		pods.AnnotationExpiry:      v.certificate.NotAfter.UTC().Format(time.RFC3339),
		pods.AnnotationQuarantined: "",
	})
}

// call makes one call to the pod's control port.
func call[Request, Reply any](ctx context.Context, method func(context.Context, Request, ...grpc.CallOption) (Reply, error), request Request) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	reply, err := method(ctx, request)
	if err == nil {
		return reply, nil
	}
	// A transport error names a new source port each time, and a changed message is a changed pod.
	if failure := status.Convert(err); failure.Code() != codes.Unavailable {
		return reply, fmt.Errorf("%w: %.500s", errSilent, failure.Message())
	}
	log.FromContext(ctx).V(1).Info("control port unreachable", "error", err)
	return reply, fmt.Errorf("%w: it is not listening yet, is closed to the operator, or does not have the current root", errSilent)
}
