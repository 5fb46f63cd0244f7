package metrics

import (
	"cmp"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/prometheus/client_golang/prometheus"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pods"
)

var (
	attestationsTotal = describe("attestations_total",
		"Quotes judged at the gate: admitted, refused with a reason, or undecided for want of the attestor or collateral.",
		labelRole, "result", "reason")
	podsAtGate = describe("gate_pods", "Pods by the reason of their readiness gate.", labelRole, "reason")

	certificateExpiry = describe("certificate_expiry_timestamp_seconds",
		"When a pod's mesh certificate, or a public Certificate, expires.", "kind", "name")
	certificateRenewal = describe("certificate_renewal_timestamp_seconds",
		"When that certificate is due to be replaced.", "kind", "name")
)

func (r report) admission(counts map[outcome]float64) {
	for ended, count := range counts {
		r.emit(attestationsTotal, prometheus.CounterValue, count, string(ended.role), ended.result, ended.reason)
	}
	type series struct {
		role   names.Role
		reason string
	}
	podCounts := map[series]int64{}
	for i := range r.pods {
		pod := &r.pods[i]
		podCounts[series{pods.Role(pod), cmp.Or(pods.Condition(pod, pods.Attested).Reason, v1alpha1.ReasonAttestationPending)}]++
	}
	for at, count := range podCounts {
		r.gauge(podsAtGate, count, string(at.role), at.reason)
	}
}

func (r report) certificates(public []cmapi.Certificate) {
	validity := func(kind, name string, renewal, expiry time.Time) {
		r.gauge(certificateRenewal, renewal.Unix(), kind, name)
		r.gauge(certificateExpiry, expiry.Unix(), kind, name)
	}
	for i := range r.pods {
		pod := &r.pods[i]
		if expiry, err := time.Parse(time.RFC3339, pod.Annotations[pods.AnnotationExpiry]); err == nil {
			validity("mesh", pod.Name, expiry.Add(-r.cluster.Spec.Mesh.CertificateLifetime.Duration/2), expiry)
		}
	}
	for i := range public {
		if status := public[i].Status; status.RenewalTime != nil && status.NotAfter != nil {
			validity("public", public[i].Name, status.RenewalTime.Time, status.NotAfter.Time)
		}
	}
}
