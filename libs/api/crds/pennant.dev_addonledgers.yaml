---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: addonledgers.pennant.dev
spec:
  group: pennant.dev
  names:
    kind: AddOnLedger
    listKind: AddOnLedgerList
    plural: addonledgers
    singular: addonledger
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.stage
      name: Stage
      type: string
    - jsonPath: .spec.target
      name: Target
      type: integer
    - jsonPath: .spec.good
      name: Good
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          AddOnLedger records which revision of the add-on of the same name each cluster may
          have. Only addon-rollout writes it, and addon-deploy renders what it says. It is
          all of a rollout's state, in one object, so that each step is one atomic write.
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
            description: Ledger is the state of a rollout. It is a spec, so that a
              backup restores it.
            properties:
              attempt:
                description: Attempt rises with each new revision, retry and requested
                  undo.
                format: int64
                type: integer
              entries:
                items:
                  description: LedgerEntry holds the clusters that stand alike.
                  properties:
                    ailment:
                      description: Ailment is a short digest of why its objects were
                        unwell when it was admitted.
                      format: int32
                      type: integer
                    clusters:
                      description: |-
                        Clusters are names, each with the start of its add-on's UID, parted by spaces: a
                        list would cost the API server more.
                      type: string
                    lingers:
                      description: Lingers says that it has reported the same on this
                        revision, which may yet cure that.
                      type: boolean
                    revision:
                      description: Revision is the one that it may have. If it is
                        unset, it keeps what it has.
                      format: int64
                      type: integer
                    since:
                      description: Since is when its deadline began to run.
                      format: date-time
                      type: string
                    state:
                      description: ClusterState is how far a cluster has got with
                        its revision.
                      type: string
                    wasBroken:
                      description: WasBroken says that it was unwell on a good revision,
                        before it was admitted.
                      type: boolean
                    wave:
                      description: Wave is the one that admitted it, whatever its
                        labels have become.
                      type: string
                  required:
                  - clusters
                  - state
                  type: object
                type: array
              failures:
                description: Failures are the last few of this attempt.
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
              good:
                description: |-
                  Good is the revision of every cluster that has no entry. If it is unset, such a
                  cluster keeps what it has.
                format: int64
                type: integer
              history:
                description: History ends with this attempt.
                items:
                  description: Attempt is one line of a rollout's history.
                  properties:
                    endedAt:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    result:
                      description: Stage is how far an attempt is, or how it ended.
                      type: string
                    revision:
                      format: int64
                      type: integer
                    startedAt:
                      format: date-time
                      type: string
                  required:
                  - result
                  - revision
                  - startedAt
                  type: object
                type: array
              passed:
                description: Passed are the waves that this attempt has been through.
                items:
                  type: string
                type: array
              soak:
                description: Soak says since when all of a wave's clusters have been
                  ready.
                properties:
                  since:
                    format: date-time
                    type: string
                  wave:
                    type: string
                required:
                - since
                - wave
                type: object
              stage:
                description: Stage is how far an attempt is, or how it ended.
                type: string
              target:
                description: Target is the revision of this attempt.
                format: int64
                type: integer
              wave:
                description: Wave is the one that it stands at.
                type: string
            required:
            - attempt
            - stage
            - target
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
