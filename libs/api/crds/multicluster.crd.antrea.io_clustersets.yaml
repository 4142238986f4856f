---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clustersets.multicluster.crd.antrea.io
spec:
  group: multicluster.crd.antrea.io
  names:
    kind: ClusterSet
    listKind: ClusterSetList
    plural: clustersets
    singular: clusterset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.readyClusters
      name: Connected Leaders
      type: integer
    - jsonPath: .spec.namespace
      name: Leader Namespace
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterSet makes the local cluster a member of the set that it
          is named after.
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
            description: ClusterSetSpec says who the local cluster is and where its
              leaders are.
            properties:
              clusterID:
                description: |-
                  ClusterID is the local cluster's ID. If it is empty, the ClusterClaims
                  in the same namespace give the ID.
                type: string
              leaders:
                description: Leaders are the clusters to announce to, in order of
                  preference.
                items:
                  description: Cluster is a leader or a member of a ClusterSet.
                  properties:
                    clusterID:
                      description: ClusterID identifies the cluster within the set.
                      type: string
                    secret:
                      description: |-
                        Secret names the Secret, in the ClusterSet's namespace, whose keys
                        ca.crt and token give access to a leader.
                      type: string
                    server:
                      description: Server is the https URL of a leader's API server.
                      type: string
                    serviceAccount:
                      description: ServiceAccount is the account that a member uses
                        on a leader. Only leaders read it.
                      type: string
                  type: object
                type: array
              members:
                description: Members, if not empty, must list a cluster that takes
                  its ID from ClusterClaims.
                items:
                  description: Cluster is a leader or a member of a ClusterSet.
                  properties:
                    clusterID:
                      description: ClusterID identifies the cluster within the set.
                      type: string
                    secret:
                      description: |-
                        Secret names the Secret, in the ClusterSet's namespace, whose keys
                        ca.crt and token give access to a leader.
                      type: string
                    server:
                      description: Server is the https URL of a leader's API server.
                      type: string
                    serviceAccount:
                      description: ServiceAccount is the account that a member uses
                        on a leader. Only leaders read it.
                      type: string
                  type: object
                type: array
              namespace:
                description: Namespace is the set's namespace on every leader.
                type: string
            type: object
          status:
            description: ClusterSetStatus is the member's view of its leaders.
            properties:
              clusterStatuses:
                description: ClusterStatuses has an entry for each leader, in the
                  spec's order.
                items:
                  description: ClusterStatus is the state of one leader.
                  properties:
                    clusterID:
                      description: ClusterID is the leader's ID.
                      type: string
                    conditions:
                      description: Conditions holds Ready, and either IsLeader or
                        IsElectedLeader.
                      items:
                        description: Condition is one observation. Unlike in Kubernetes'
                          standard condition, the reason may be empty.
                        properties:
                          lastTransitionTime:
                            description: LastTransitionTime is when Status last changed.
                            format: date-time
                            type: string
                          message:
                            description: Message is the cause, for people.
                            type: string
                          reason:
                            description: Reason is the cause, for programs.
                            type: string
                          status:
                            description: Status is True, False or Unknown.
                            type: string
                          type:
                            description: Type is what was observed.
                            type: string
                        type: object
                      type: array
                  type: object
                type: array
              conditions:
                description: Conditions holds Ready, which is True while a connected
                  leader is elected.
                items:
                  description: Condition is one observation. Unlike in Kubernetes'
                    standard condition, the reason may be empty.
                  properties:
                    lastTransitionTime:
                      description: LastTransitionTime is when Status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Message is the cause, for people.
                      type: string
                    reason:
                      description: Reason is the cause, for programs.
                      type: string
                    status:
                      description: Status is True, False or Unknown.
                      type: string
                    type:
                      description: Type is what was observed.
                      type: string
                  type: object
                type: array
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              readyClusters:
                description: ReadyClusters counts the connected leaders.
                format: int32
                type: integer
              totalClusters:
                description: TotalClusters counts the clusters that the spec names.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.readyClusters
      name: Connected Leaders
      type: integer
    - jsonPath: .spec.namespace
      name: Leader Namespace
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha2
    schema:
      openAPIV3Schema:
        description: ClusterSet makes the local cluster a member of the set that it
          is named after.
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
            description: ClusterSetSpec says who the local cluster is and where its
              leaders are.
            properties:
              clusterID:
                description: |-
                  ClusterID is the local cluster's ID. If it is empty, the ClusterClaims
                  in the same namespace give the ID.
                type: string
              leaders:
                description: Leaders are the clusters to announce to, in order of
                  preference.
                items:
                  description: Cluster is a leader or a member of a ClusterSet.
                  properties:
                    clusterID:
                      description: ClusterID identifies the cluster within the set.
                      type: string
                    secret:
                      description: |-
                        Secret names the Secret, in the ClusterSet's namespace, whose keys
                        ca.crt and token give access to a leader.
                      type: string
                    server:
                      description: Server is the https URL of a leader's API server.
                      type: string
                    serviceAccount:
                      description: ServiceAccount is the account that a member uses
                        on a leader. Only leaders read it.
                      type: string
                  type: object
                type: array
              members:
                description: Members, if not empty, must list a cluster that takes
                  its ID from ClusterClaims.
                items:
                  description: Cluster is a leader or a member of a ClusterSet.
                  properties:
                    clusterID:
                      description: ClusterID identifies the cluster within the set.
                      type: string
                    secret:
                      description: |-
                        Secret names the Secret, in the ClusterSet's namespace, whose keys
                        ca.crt and token give access to a leader.
                      type: string
                    server:
                      description: Server is the https URL of a leader's API server.
                      type: string
                    serviceAccount:
                      description: ServiceAccount is the account that a member uses
                        on a leader. Only leaders read it.
                      type: string
                  type: object
                type: array
              namespace:
                description: Namespace is the set's namespace on every leader.
                type: string
            type: object
          status:
            description: ClusterSetStatus is the member's view of its leaders.
            properties:
              clusterStatuses:
                description: ClusterStatuses has an entry for each leader, in the
                  spec's order.
                items:
                  description: ClusterStatus is the state of one leader.
                  properties:
                    clusterID:
                      description: ClusterID is the leader's ID.
                      type: string
                    conditions:
                      description: Conditions holds Ready, and either IsLeader or
                        IsElectedLeader.
                      items:
                        description: Condition is one observation. Unlike in Kubernetes'
                          standard condition, the reason may be empty.
                        properties:
                          lastTransitionTime:
                            description: LastTransitionTime is when Status last changed.
                            format: date-time
                            type: string
                          message:
                            description: Message is the cause, for people.
                            type: string
                          reason:
                            description: Reason is the cause, for programs.
                            type: string
                          status:
                            description: Status is True, False or Unknown.
                            type: string
                          type:
                            description: Type is what was observed.
                            type: string
                        type: object
                      type: array
                  type: object
                type: array
              conditions:
                description: Conditions holds Ready, which is True while a connected
                  leader is elected.
                items:
                  description: Condition is one observation. Unlike in Kubernetes'
                    standard condition, the reason may be empty.
                  properties:
                    lastTransitionTime:
                      description: LastTransitionTime is when Status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Message is the cause, for people.
                      type: string
                    reason:
                      description: Reason is the cause, for programs.
                      type: string
                    status:
                      description: Status is True, False or Unknown.
                      type: string
                    type:
                      description: Type is what was observed.
                      type: string
                  type: object
                type: array
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              readyClusters:
                description: ReadyClusters counts the connected leaders.
                format: int32
                type: integer
              totalClusters:
                description: TotalClusters counts the clusters that the spec names.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
