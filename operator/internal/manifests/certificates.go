package manifests

import (
	"net"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/names"
)

const publicCALifetime = 10 * 365 * 24 * time.Hour

// publicCertificates get the gateway the certificate that clients see.
func (s Set) publicCertificates() []client.Object {
	leaf := s.certificate(names.GatewayTLS(s.Cluster), cmapi.RotationPolicyAlways)
	leaf.Spec.Usages = []cmapi.KeyUsage{cmapi.UsageDigitalSignature, cmapi.UsageServerAuth}
	if host := formats.GatewayHost(s.Cluster, s.ClusterDomain); net.ParseIP(host) != nil {
		leaf.Spec.IPAddresses = []string{host}
	} else {
		leaf.Spec.DNSNames = []string{host}
	}
	if ref := s.Cluster.Spec.Gateway.IssuerRef; ref != nil {
		leaf.Spec.IssuerRef = cmmeta.IssuerReference{Name: ref.Name, Kind: ref.Kind, Group: ref.Group}
		return []client.Object{leaf}
	}

	selfSigned := s.issuer(s.Cluster.Name+"-gateway-selfsigned", cmapi.IssuerConfig{SelfSigned: &cmapi.SelfSignedIssuer{}})
	// The key is kept at renewal, so that the root in clients' profiles stays good.
	root := s.certificate(names.GatewayCA(s.Cluster), cmapi.RotationPolicyNever)
	root.Spec.IsCA = true
	root.Spec.CommonName = "PingPong gateway CA " + s.Cluster.Name
	root.Spec.Duration = &metav1.Duration{Duration: publicCALifetime}
	root.Spec.IssuerRef = reference(selfSigned)
	ca := s.issuer(root.Name, cmapi.IssuerConfig{CA: &cmapi.CAIssuer{SecretName: root.Spec.SecretName}})
	leaf.Spec.IssuerRef = reference(ca)
	// The issuers come last, so that the Secrets are there before cert-manager could make its own.
	return []client.Object{root, leaf, selfSigned, ca}
}

// EmptySecret is for cert-manager to fill. A Secret that cert-manager made itself would have no
// owner, and outlive the cluster. So would one that it made again, so the Secret stays until both the
// cluster and the live certificate have gone.
func (s Set) EmptySecret(certificate *cmapi.Certificate) *corev1.Secret {
	secret := &corev1.Secret{
		ObjectMeta: s.meta(certificate.Spec.SecretName, nil),
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{corev1.TLSCertKey: {}, corev1.TLSPrivateKeyKey: {}},
	}
	// cert-manager may be told to make the Certificate the controller, and there can be only one.
	secret.OwnerReferences[0].Controller = nil
	secret.OwnerReferences = append(secret.OwnerReferences, metav1.OwnerReference{
		APIVersion: cmapi.SchemeGroupVersion.String(), Kind: cmapi.CertificateKind, Name: certificate.Name, UID: certificate.UID,
	})
	return secret
}

// noIssuer is of a kind that no controller serves.
var noIssuer = cmmeta.IssuerReference{Group: v1alpha1.GroupVersion.Group, Kind: "None", Name: "awaiting-secret"}

// WithoutIssuer is a certificate that can own a Secret, and that nobody will issue.
func WithoutIssuer(certificate *cmapi.Certificate) *cmapi.Certificate {
	certificate = certificate.DeepCopy()
	certificate.Spec.IssuerRef = noIssuer
	return certificate
}

// LacksIssuer reports whether a certificate is as WithoutIssuer made it.
func LacksIssuer(certificate *cmapi.Certificate) bool { return certificate.Spec.IssuerRef == noIssuer }

func (s Set) certificate(name string, rotation cmapi.PrivateKeyRotationPolicy) *cmapi.Certificate {
	return &cmapi.Certificate{ObjectMeta: s.meta(name, nil), Spec: cmapi.CertificateSpec{
		SecretName: name,
		PrivateKey: &cmapi.CertificatePrivateKey{Algorithm: cmapi.ECDSAKeyAlgorithm, Size: 256, RotationPolicy: rotation},
	}}
}

func (s Set) issuer(name string, config cmapi.IssuerConfig) *cmapi.Issuer {
	return &cmapi.Issuer{ObjectMeta: s.meta(name, nil), Spec: cmapi.IssuerSpec{IssuerConfig: config}}
}

func reference(issuer *cmapi.Issuer) cmmeta.IssuerReference {
	return cmmeta.IssuerReference{Name: issuer.Name, Kind: cmapi.IssuerKind, Group: cmapi.SchemeGroupVersion.Group}
}
