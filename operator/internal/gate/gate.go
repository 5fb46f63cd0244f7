// Package gate admits pods to a cluster's mesh: it challenges them, gets them certificates, hands
// nodes their layout, and removes a pod that no longer passes.
package gate

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/authority"
	"pingpong.dev/operator/internal/control"
	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pb"
	"pingpong.dev/operator/internal/pods"
)

const (
	pollInterval    = 10 * time.Second
	retryInterval   = 2 * time.Second
	refusedInterval = 30 * time.Second
	callTimeout     = 10 * time.Second
	// spreadTimeout is how long a pod that lacks a new root may hold up the others.
	spreadTimeout = 20 * time.Second
	// policyTimeout is how long a pod may leave a new policy unanswered.
	policyTimeout = 2 * time.Minute
)

var (
	// errWaiting means that a step is under way, and nothing is wrong.
	errWaiting = errors.New("waiting")
	// errSilent means that the pod did not do its part.
	errSilent = errors.New("the pod's control port failed")
)

// Reconciler visits every pod of every cluster, at least once in each pollInterval.
type Reconciler struct {
	Client        client.Client
	Events        events.EventRecorder
	Authorities   *authority.Registry
	Attestor      pb.AttestorClient
	ClusterDomain string
	ControlPort   int

	// records maps a pod's name to its *record. One worker at a time has a given name.
	records sync.Map
}

// record is what this process knows of a pod under one authority. Losing it costs one attestation.
type record struct {
	pod         types.UID
	ca          *authority.Authority
	request     string // The CertificateRequest under way.
	certificate *x509.Certificate
	installed   time.Time
	failure     error // Why the latest attempt at a certificate failed.
	failed      time.Time
	reported    time.Time // When the readiness gate was last written.
}

// visit is one look at one pod.
type visit struct {
	*Reconciler
	*record
	cluster *v1alpha1.PingPongCluster
	pod     *corev1.Pod
	control pb.ControlClient
}

// Reconcile brings one pod's certificate, layout and readiness gate up to date.
func (r *Reconciler) Reconcile(ctx context.Context, key ctrl.Request) (ctrl.Result, error) {
	v, err := r.begin(ctx, key.NamespacedName)
	if v == nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	next, err := v.conclude(ctx, v.attend(ctx))
	if err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return ctrl.Result{RequeueAfter: next}, nil
}

// begin returns nil if there is nothing to visit yet, or any more.
func (r *Reconciler) begin(ctx context.Context, key types.NamespacedName) (*visit, error) {
	v := &visit{Reconciler: r, pod: &corev1.Pod{}, cluster: &v1alpha1.PingPongCluster{}}
	if err := r.Client.Get(ctx, key, v.pod); err != nil || !pods.Live(v.pod) || v.pod.Status.PodIP == "" {
		r.records.Delete(key)
		return nil, err
	}
	if err := r.Client.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: v.pod.Labels[names.LabelCluster]}, v.cluster); err != nil {
		return nil, err
	}
	ca, err := r.Authorities.For(v.cluster, time.Now())
	if err != nil {
		return nil, err
	}
	stored, _ := r.records.Load(key)
	if known, ok := stored.(*record); ok && known.pod == v.pod.UID && known.ca == ca {
		v.record = known
	} else {
		v.record = &record{pod: v.pod.UID, ca: ca}
		r.records.Store(key, v.record)
	}
	return v, nil
}

// attend returns nil if the pod has all that it should, and otherwise what stands in the way.
func (v *visit) attend(ctx context.Context) error {
	if err := v.shutOut(ctx); err != nil {
		return err
	}
	if err := v.offerTrust(ctx); err != nil {
		return err
	}
	connection, err := control.Dial(net.JoinHostPort(v.pod.Status.PodIP, strconv.Itoa(v.ControlPort)), v.ca.Operator)
	if err != nil {
		return err
	}
	defer connection.Close()
	v.control = pb.NewControlClient(connection)

	status, err := call(ctx, v.control.GetStatus, &pb.GetStatusRequest{})
	if err != nil {
		return err
	}
	v.ca.MarkTrustedBy(v.pod.UID)
	if err := v.certify(ctx, status.GetCertificate()); err != nil {
		return err
	}
	return v.offerLayout(ctx, status.GetLayoutEpoch())
}

func (v *visit) members(ctx context.Context) ([]corev1.Pod, error) {
	return pods.List(ctx, v.Client, v.cluster.Namespace, v.cluster.Name)
}

// offerTrust waits for the authority's root to be published, and has the kubelet show it to the pod.
func (v *visit) offerTrust(ctx context.Context) error {
	var trust corev1.ConfigMap
	err := v.Client.Get(ctx, client.ObjectKey{Namespace: v.pod.Namespace, Name: names.Trust(v.cluster)}, &trust)
	bundle := trust.Data[names.FileTrust]
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	} else if !strings.Contains(bundle, string(authority.PEM(v.ca.Root))) {
		return fmt.Errorf("%w for the root to appear in the ConfigMap %s", errWaiting, names.Trust(v.cluster))
	}
	stamp := formats.Digest([]byte(bundle))
	if !v.ca.TrustedBy(v.pod.UID) && time.Since(v.ca.Created) < policyTimeout {
		// The kubelet may have seen the last stamp before it saw the ConfigMap, so keep asking.
		stamp += fmt.Sprintf("-%d", time.Since(v.ca.Created)/(2*retryInterval))
	}
	return v.annotate(ctx, map[string]string{pods.AnnotationRefresh: stamp})
}
