package node

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/process"
)

const logLines = 20

// Describe returns what helps to explain a failure, none of which outlives the
// node: its pods, warnings and last log lines.
func (c *Cluster) Describe(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var b strings.Builder
	for program, daemon := range c.daemons {
		fmt.Fprintf(&b, "--- %s\n%s\n", program, process.Tail(daemon.Logs(), logLines/4))
	}
	logs, _ := filepath.Glob("/var/log/pods/*/*/*.log")
	for _, file := range logs {
		if content, err := os.ReadFile(file); err == nil {
			fmt.Fprintf(&b, "--- %s\n%s\n", file, process.Tail(string(content), logLines))
		}
	}
	if events, err := c.Kube.CoreV1().Events("").List(ctx, metav1.ListOptions{FieldSelector: "type=Warning,reason!=MissingClusterDNS"}); err == nil {
		b.WriteString("--- warnings\n")
		for _, event := range events.Items {
			fmt.Fprintf(&b, "%s/%s: %s: %s\n", event.Namespace, event.InvolvedObject.Name, event.Reason, event.Message)
		}
	}
	if pods, err := c.Kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{}); err == nil {
		b.WriteString("--- pods\n")
		for _, pod := range pods.Items {
			fmt.Fprintf(&b, "%s/%s: %s", pod.Namespace, pod.Name, pod.Status.Phase)
			for _, container := range pod.Status.ContainerStatuses {
				fmt.Fprintf(&b, ", ready %t, %d restarts", container.Ready, container.RestartCount)
			}
			b.WriteByte('\n')
		}
	}
	return b.String()
}
