# Rules on metrics that other programs export too, such as workqueue_depth, are
# narrowed to Pennant by a join on pennant_build_info.
groups:
  - name: pennant-fleet
    rules:
      - alert: PennantAddonUnavailable
        expr: sum by (addon) (pennant_addons{status="False"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.addon }} is unavailable on {{ $value }} clusters."
          description: Run "kubectl pennant status", and then "kubectl pennant why" for one of them.
      - alert: PennantAddonMostlyUnavailable
        expr: |
          sum by (addon) (pennant_addons{status="False"}) / sum by (addon) (pennant_addons) > 0.5
          and sum by (addon) (pennant_addons{status="False"}) >= 3
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.addon }} is unavailable on most of its clusters."
          description: Suspect its last change. "kubectl pennant pause" stops further ones.
      - alert: PennantAddonRolloutFailed
        expr: sum by (addon) (pennant_addon_problems{trouble="RolloutFailed"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The latest version of {{ $labels.addon }} has failed on {{ $value }} clusters."
          description: It cannot be rendered or applied, a hook failed, or it does not start. "kubectl pennant status" gives the cause.
      - alert: PennantRolloutHalted
        expr: max by (addon, phase, reason) (pennant_rollout_phase{phase=~"Halted|Undoing|Undone|Held"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The rollout of {{ $labels.addon }} has stopped: {{ $labels.phase }}, {{ $labels.reason }}."
          description: '"kubectl pennant rollout status" gives the cause. The next edit, or "kubectl pennant rollout retry", starts afresh.'
      - alert: PennantRolloutNotEnforced
        expr: min by (addon) (pennant_rollout_enforced) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The AddOnRollout of {{ $labels.addon }} cannot be relied on."
          description: It is refused, or addon-deploy does not honour it. "kubectl pennant status" says why.
      - alert: PennantAddonDegraded
        expr: sum by (addon) (pennant_addon_problems{trouble="Degraded"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.addon }} serves only partly on {{ $value }} clusters."
          description: Some of its pods are not ready. "kubectl pennant status" gives the cause.
      - alert: PennantAddonStalled
        expr: sum by (addon) (pennant_addon_problems{trouble=~"Stalled|Unjudged"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.addon }} waits for an answer on {{ $value }} clusters."
          description: Its version is not delivered, or its health is not known. "kubectl pennant why" says what it waits for.
      - alert: PennantAddonDeletionStuck
        expr: |
          sum by (addon) (pennant_addon_stuck_deletions) > 0
          or sum by (addon) (pennant_addon_problems{trouble="DeletionStuck"}) > 0
          or sum by (addon) (pennant_addon_definition_problems{trouble="DeletionStuck"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The removal of {{ $labels.addon }} is stuck."
          description: A finalizer, a hook or the limit on removals holds it. "kubectl pennant status" says which.
      - alert: PennantAddonSettingIgnored
        expr: |
          sum by (addon) (pennant_addon_problems{trouble="SettingIgnored"}) > 0
          or sum by (addon) (pennant_addon_definition_problems{trouble="SettingIgnored"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A setting of {{ $labels.addon }} has no effect."
          description: Run "kubectl pennant status", which names it.
      - alert: PennantAddonWarning
        expr: sum by (addon) (pennant_addon_warnings) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.addon }} has a warning on {{ $value }} clusters."
          description: A field may be left to another controller, or a variable undefined. "kubectl pennant status" has the text.
      - alert: PennantAgentDown
        expr: sum(pennant_clusters_with_agent_down) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "work-apply or work-status does not run on {{ $value }} clusters."
          description: Their add-ons are not repaired, or their health is not known. "kubectl pennant status" names them.
      - alert: PennantClustersUnavailable
        expr: sum(pennant_clusters{available!="True"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} clusters are not available."
          description: The health of their add-ons is not known. "kubectl pennant status" names them.
  - name: pennant-agents
    rules:
      - alert: PennantWorksMissingFromHub
        expr: sum by (namespace) (pennant_work_records_without_work) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} works are applied here, and missing from the hub."
          description: Their objects stay, unrepaired. Restore the works, or delete their AppliedManifestWorks.
      - alert: PennantResourcePolled
        expr: sum by (job, resource, reason) (pennant_polled_resources) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.job }} cannot watch {{ $labels.resource }}, so it sees changes late."
          description: If the reason is a missing right, grant list and watch.
      - alert: PennantClusterSetNotReady
        expr: max by (namespace, clusterset) (pennant_clusterset_ready) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The ClusterSet {{ $labels.clusterset }} has no working leader."
          description: Its status names the cause for each leader.
  - name: pennant-services
    rules:
      - alert: PennantServiceNotWorking
        # The second half catches a service that vanished, and ends after an hour.
        expr: |
          max by (namespace, service) (pennant_shard_active * on (job, instance) group_left (service) pennant_build_info) == 0
          or (
            max by (namespace, service) (max_over_time(pennant_build_info[1h]))
            unless max by (namespace, service) (pennant_build_info)
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.service }} is working."
          description: If it has a pod, its /readyz says why.
      - alert: PennantReconcilesFailing
        expr: |
          sum by (job, controller) (rate(pennant_reconciles_total{result="error"}[5m]))
          / sum by (job, controller) (rate(pennant_reconciles_total[5m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over a quarter of the reconciles of {{ $labels.controller }} in {{ $labels.job }} fail."
          description: Its log has each key and error, under "reconcile failed".
      - alert: PennantReconcilePanicked
        expr: sum by (job, controller) (increase(pennant_reconciles_total{result="panic"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A reconcile of {{ $labels.controller }} in {{ $labels.job }} panicked."
          description: Other keys carry on. This is a bug, and the log has the stack.
      - alert: PennantQueueSlow
        expr: |
          histogram_quantile(0.9, sum by (job, name, le) (
            rate(workqueue_queue_duration_seconds_bucket[5m]) and on (job, instance) pennant_build_info
          )) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Keys wait over 10 s in the {{ $labels.name }} queue of {{ $labels.job }}."
          description: Add replicas or workers, unless the API server is the slow part.
      - alert: PennantAPIRequestsFailing
        expr: |
          sum by (job, host) (rate(rest_client_requests_total{code=~"401|403|429|5..|<error>"}[5m]) and on (job, instance) pennant_build_info)
          / sum by (job, host) (rate(rest_client_requests_total[5m]) and on (job, instance) pennant_build_info) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of the requests from {{ $labels.job }} to {{ $labels.host }} fail."
          description: Split rest_client_requests_total by code. 401 means expired credentials, and 403 a missing right.
      - alert: PennantWritesContested
        expr: sum by (job, controller) (increase(pennant_yielded_writes_total[15m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "Another writer keeps undoing what {{ $labels.job }} writes."
          description: An Event or the log names the object. Check --mode, and that only one controller manages it.
      - alert: PennantRenewalOverdue
        expr: time() - max by (namespace) (pennant_credential_renewal_due_timestamp_seconds) > 120
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "The cluster's hub credential should have been renewed {{ $value | humanizeDuration }} ago."
          description: The log of cluster-identity says why. See that cluster-register runs on the hub.
      - alert: PennantSecondHolder
        expr: sum by (namespace) (pennant_cluster_second_holders) > 0
        labels: {severity: critical}
        annotations:
          summary: "Somebody else holds the identity of {{ $value }} clusters."
          description: '"kubectl pennant status" names them, and "kubectl pennant why" says what to do.'
      - alert: PennantCredentialExpiring
        expr: min by (namespace, server) (pennant_credential_expiry_timestamp_seconds) - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The credential for the {{ $labels.server }} cluster expires in {{ $value | humanizeDuration }}."
          description: To renew a hub credential, run "kubectl pennant join" again.
