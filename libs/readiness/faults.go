package readiness

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The kubelet passes on what runtimes, registries and storage drivers say, which
// may hold a signed URL, an argument or a mount option. So its messages are
// never copied: they are recognised, or left out.

// pullFailures maps what registries and runtimes say to what it means. The first match counts.
var pullFailures = []struct {
	signs   *regexp.Regexp
	meaning string
}{
	{regexp.MustCompile(`(?i)no match for platform|no matching manifest`), "it is not built for the node's platform"},
	{regexp.MustCompile(`(?i)toomanyrequests|too many requests`), "the registry limits the rate of pulls"},
	{regexp.MustCompile(`(?i)unauthorized|denied|forbidden|authorization failed|authentication required`), "the registry denies access, or has no such repository"},
	{regexp.MustCompile(`(?i)not found|manifest unknown`), "the registry does not have it"},
	{regexp.MustCompile(`(?i)x509|certificate|HTTP response to HTTPS`), "the registry's TLS is not trusted"},
	{regexp.MustCompile(`(?i)no such host|dial (tcp|udp)|timeout|connection refused|unreachable`), "the registry cannot be reached"},
}

var (
	missingConfig = regexp.MustCompile(`(?i)(secret|configmap) "[-.a-z0-9]+" not found|couldn't find key [-.\w]+ in (secret|configmap) [-./a-z0-9]+|` +
		`references non-existent (secret|config) key:? ?[-.\w]*`)
	runsAsRoot    = regexp.MustCompile(`container has runAsNonRoot and image (will run as root|has non-numeric user)`)
	failedVolume  = regexp.MustCompile(`for volume ("[-.\w]+")`)
	quoted        = regexp.MustCompile(`"[^"]*"`)
	generatedName = regexp.MustCompile(`^(?s:.*?)pods? "[^"]*" is (forbidden|invalid): `)
	creationError = regexp.MustCompile(`(?i)^(Error creating|create Pod \S+ in StatefulSet \S+ failed error): `)
)

func waitingFault(c corev1.ContainerStatus, waiting *corev1.ContainerStateWaiting) Cause {
	switch waiting.Reason {
	case "ErrImagePull", "ImagePullBackOff", "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed":
		said := quoted.ReplaceAllString(waiting.Message, "") // The image's name is no sign.
		for _, failure := range pullFailures {
			if failure.signs.MatchString(said) {
				return because(ReasonImagePull, "container %s cannot pull the image %q: %s", c.Name, c.Image, failure.meaning)
			}
		}
		return because(ReasonImagePull, "container %s cannot pull the image %q", c.Name, c.Image)
	case "ErrImageNeverPull":
		return because(ReasonImagePull, "container %s cannot pull the image %q: it is not on the node, and the pull policy is Never", c.Name, c.Image)
	case "InvalidImageName":
		return because(ReasonImagePull, "container %s cannot pull the image %q: the name is not valid", c.Name, c.Image)
	case "CrashLoopBackOff":
		return crash(c.Name, c.LastTerminationState.Terminated)
	case "CreateContainerConfigError":
		if missing := missingConfig.FindString(waiting.Message); missing != "" {
			return because(ReasonConfigMissing, "container %s cannot start: %s", c.Name, missing)
		}
		if root := runsAsRoot.FindString(waiting.Message); root != "" {
			return because(ReasonCannotStart, "container %s cannot start: %s", c.Name, root)
		}
		fallthrough
	case "CreateContainerError", "RunContainerError", "PreStartHookError", "PostStartHookError":
		if last := c.LastTerminationState.Terminated; last != nil {
			return crash(c.Name, last)
		}
		return because(ReasonCannotStart, "container %s cannot start (%s)", c.Name, waiting.Reason)
	}
	return Cause{}
}

// crash words every phase of a crash loop alike. ended may be nil.
func crash(container string, ended *corev1.ContainerStateTerminated) Cause {
	switch {
	case ended == nil:
		return because(ReasonCrashing, "container %s crashes", container)
	case ended.Reason == "OOMKilled":
		return because(ReasonOOMKilled, "container %s runs out of memory (OOMKilled, exit code %d)", container, ended.ExitCode)
	case ended.Reason == "StartError", ended.Reason == "ContainerCannotRun":
		return because(ReasonCannotStart, "container %s cannot start: its command does not run (exit code %d)", container, ended.ExitCode)
	}
	return because(ReasonCrashing, "container %s crashes with exit code %d", container, ended.ExitCode)
}

func unschedulable(message string) Cause {
	for _, aside := range []string{" preemption: ", " no new claims to deallocate"} {
		message, _, _ = strings.Cut(message, aside)
	}
	return because(ReasonUnschedulable, "%s", strings.TrimRight("a pod is unschedulable: "+message, ":,. "))
}

// Refusal words what the API server said to a new pod, without that pod's random name.
func Refusal(message string) Cause {
	message = creationError.ReplaceAllString(generatedName.ReplaceAllString(message, ""), "")
	return because(ReasonPodsRefused, "its pods are refused: %s", message)
}

// setupFault finds what only Events tell: why a pod's containers are not even tried.
func (j *judgment) setupFault(p *corev1.Pod) Cause {
	var fault Cause
	for _, event := range j.Evidence.Events {
		if event.InvolvedObject.UID != p.UID || !Explains(event) {
			continue
		}
		missing, volume := missingConfig.FindString(event.Message), failedVolume.FindStringSubmatch(event.Message)
		switch {
		case event.Reason == "FailedCreatePodSandBox":
			fault = graver(fault, because(ReasonCannotStart, "the node cannot set up a pod's sandbox or network"))
		case volume != nil && missing != "":
			fault = graver(fault, because(ReasonConfigMissing, "the volume %s cannot be mounted: %s", volume[1], missing))
		case volume != nil:
			fault = graver(fault, because(ReasonVolumeFailed, "the volume %s cannot be mounted", volume[1]))
		}
	}
	return fault
}

var telling = []string{"FailedCreate", "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox", "ProvisioningFailed"}

// Explains reports whether a judgment reads an Event. Those of probes, which quote their output, it never does.
func Explains(event *corev1.Event) bool { return slices.Contains(telling, event.Reason) }

func (j *judgment) latestEvent(about types.UID, reason string) (found *corev1.Event) {
	for _, event := range j.Evidence.Events {
		if event.InvolvedObject.UID != about || event.Reason != reason {
			continue
		}
		if found == nil || timeOf(event).After(timeOf(found)) || timeOf(event).Equal(timeOf(found)) && event.Name > found.Name {
			found = event
		}
	}
	return found
}

func timeOf(event *corev1.Event) time.Time {
	return latest(event.CreationTimestamp.Time, event.LastTimestamp.Time)
}
