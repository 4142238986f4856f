---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: addonrollouts.pennant.dev
spec:
  group: pennant.dev
  names:
    kind: AddOnRollout
    listKind: AddOnRolloutList
    plural: addonrollouts
    singular: addonrollout
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.revision
      name: Revision
      type: integer
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.goodRevision
      name: Good
      type: integer
    - jsonPath: .status.wave
      name: Wave
      type: string
    - jsonPath: .status.conditions[?(@.type=="Enforced")].status
      name: Enforced
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          AddOnRollout makes every fleet-wide change to the add-on of the same name go to
          its clusters in waves.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: |-
              AddOnRolloutSpec says in which order, and how fast, clusters get a new revision.
              Editing it starts no rollout, and counts at once for one that is under way.
            properties:
              onFailure:
                default: Undo
                description: OnFailure says what happens once a wave has more than
                  its maxFailures.
                enum:
                - Undo
                - Halt
                type: string
              progressDeadline:
                default: 10m
                description: |-
                  ProgressDeadline is how long a cluster may take from being admitted to being
                  ready, before that counts as a failure.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 1s to 720h, such as 10m
                  rule: duration(self) >= duration('1s') && duration(self) <= duration('720h')
              revisionHistoryLimit:
                default: 10
                description: |-
                  RevisionHistoryLimit is how many of the newest revisions are kept. Those in
                  use are kept besides.
                format: int32
                maximum: 50
                minimum: 1
                type: integer
              waves:
                description: |-
                  Waves open in order. A cluster is in the first that matches it. Those that
                  match none form a last wave, "rest", which has no limits.
                items:
                  description: Wave is a set of clusters that get a revision before
                    the next set does.
                  properties:
                    approval:
                      description: Approval is Manual if the wave must wait for an
                        AddOnApproval before it opens.
                      enum:
                      - Automatic
                      - Manual
                      type: string
                    clusterSelector:
                      description: |-
                        ClusterSelector is a label selector, as kubectl takes it. An empty one
                        matches every cluster.
                      maxLength: 4096
                      type: string
                    maxConcurrency:
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        MaxConcurrency is how many of the wave's clusters may be on their way at once:
                        a number, or a percentage that is rounded up. The default is all.
                      maxLength: 4
                      pattern: ^([1-9][0-9]?|100)%$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a number from 1 to 1000000, or a percentage
                          from 1% to 100%
                        rule: 'type(self) in [int] ? self >= 1 && self <= 1000000
                          : self.endsWith(''%'') && (size(self) < 4 || self == ''100%'')'
                    maxFailures:
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        MaxFailures is how many of the wave's clusters may fail: a number, or a
                        percentage that is rounded down. The default is none.
                      maxLength: 4
                      pattern: ^([1-9]?[0-9]|100)%$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a number from 0 to 1000000, or a percentage
                          from 0% to 100%
                        rule: 'type(self) in [int] ? self >= 0 && self <= 1000000
                          : self.endsWith(''%'') && (size(self) < 4 || self == ''100%'')'
                    name:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                      x-kubernetes-validations:
                      - message: rest is the name of the wave of the unmatched clusters
                        rule: self != 'rest'
                    soak:
                      description: Soak is how long all of the wave's clusters must
                        stay ready.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration of at most 720h, such as 10m
                        rule: duration(self) >= duration('0s') && duration(self) <=
                          duration('720h')
                  required:
                  - name
                  type: object
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: each wave needs a name of its own
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
            required:
            - waves
            type: object
          status:
            default:
              conditions:
              - lastTransitionTime: "1970-01-01T00:00:00Z"
                message: 'addon-rollout has not seen this AddOnRollout, so do not
                  rely on it: check that addon-rollout is installed and running'
                reason: NoController
                status: Unknown
                type: Enforced
              phase: NoController
            description: |-
              AddOnRolloutStatus sums up the add-on's AddOnLedger. Its size does not depend on
              that of the fleet, and nothing is decided from it.
            properties:
              attempt:
                description: Attempt is what an approval or a request must name.
                format: int64
                type: integer
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              deferred:
                description: Deferred are the first clusters that have yet to catch
                  up, as they are offline or paused.
                items:
                  description: ClusterNote says what is the matter with a cluster.
                  properties:
                    cluster:
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    wave:
                      type: string
                  required:
                  - cluster
                  - reason
                  - wave
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              failures:
                description: Failures are the last few clusters that failed in this
                  attempt.
                items:
                  description: ClusterNote says what is the matter with a cluster.
                  properties:
                    cluster:
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    wave:
                      type: string
                  required:
                  - cluster
                  - reason
                  - wave
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              goodRevision:
                description: GoodRevision is what an undo returns to, and what a new
                  cluster gets.
                format: int64
                type: integer
              goodVersion:
                type: string
              irreversible:
                description: Irreversible says what an undo has not taken back.
                type: string
              observedGeneration:
                format: int64
                type: integer
              phase:
                description: RolloutPhase is how a rollout, or one of its waves, stands.
                type: string
              revision:
                description: Revision is the newest, which is being rolled out or
                  was last.
                format: int64
                type: integer
              version:
                type: string
              wave:
                description: Wave is the one that the rollout stands at, or stopped
                  at.
                type: string
              waves:
                items:
                  description: WaveStatus counts the clusters of a wave.
                  properties:
                    clusters:
                      format: int32
                      type: integer
                    deferred:
                      format: int32
                      type: integer
                    excused:
                      description: Excused have failed, but were broken before.
                      format: int32
                      type: integer
                    failed:
                      format: int32
                      type: integer
                    moving:
                      description: Moving are on their way to the revision, and Returning
                        on their way back.
                      format: int32
                      type: integer
                    name:
                      type: string
                    phase:
                      description: RolloutPhase is how a rollout, or one of its waves,
                        stands.
                      type: string
                    returning:
                      format: int32
                      type: integer
                    soakUntil:
                      format: date-time
                      type: string
                    updated:
                      description: Updated have the revision, and are ready.
                      format: int32
                      type: integer
                  required:
                  - clusters
                  - name
                  - phase
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: must be named as its add-on, in at most 63 characters
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
