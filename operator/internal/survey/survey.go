// Package survey asks a cluster's nodes how they are, and puts the answers in the planner's terms.
package survey

import (
	"context"
	"crypto/tls"
	"net"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"pingpong.dev/operator/internal/control"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pb"
	"pingpong.dev/operator/internal/pods"
)

const (
	callTimeout = 5 * time.Second
	callsAtOnce = 128
)

// Answers holds the status of each node that gave one.
type Answers map[types.UID]*pb.GetStatusResponse

// Caller reaches the control ports of one cluster.
type Caller struct {
	Operator tls.Certificate
	Port     int
	// StatusPort is set for a PIR cluster, whose programs answer there and have no control port.
	StatusPort int
}

// Ask asks every node that may hold something.
func (c Caller) Ask(ctx context.Context, members []corev1.Pod) Answers {
	var (
		answers = Answers{}
		mu      sync.Mutex
		calls   sync.WaitGroup
		turns   = make(chan struct{}, callsAtOnce)
	)
	for i := range members {
		pod := &members[i]
		if pods.Role(pod) == names.Gateway || !pods.Holding(pod) {
			continue
		}
		turns <- struct{}{}
		calls.Go(func() {
			defer func() { <-turns }()
			// Silence is an answer that the planner knows, and the gate reports its cause.
			if status, err := c.status(ctx, pod); err == nil {
				mu.Lock()
				defer mu.Unlock()
				answers[pod.UID] = status
			}
		})
	}
	calls.Wait()
	return answers
}

func (c Caller) status(ctx context.Context, pod *corev1.Pod) (status *pb.GetStatusResponse, err error) {
	if c.StatusPort != 0 {
		return c.pirStatus(ctx, pod)
	}
	err = c.call(ctx, pod, func(ctx context.Context, node pb.ControlClient) error {
		status, err = node.GetStatus(ctx, &pb.GetStatusRequest{})
		return err
	})
	return status, err
}

// StartAlone tells a copy to stop waiting for the copies that it cannot reach.
func (c Caller) StartAlone(ctx context.Context, pod *corev1.Pod) error {
	return c.call(ctx, pod, func(ctx context.Context, node pb.ControlClient) error {
		_, err := node.StartAlone(ctx, &pb.StartAloneRequest{})
		return err
	})
}

func (c Caller) call(ctx context.Context, pod *corev1.Pod, request func(context.Context, pb.ControlClient) error) error {
	connection, err := control.Dial(net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(c.Port)), c.Operator)
	if err != nil {
		return err
	}
	defer connection.Close()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return request(ctx, pb.NewControlClient(connection))
}
