---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: memberclusterannounces.multicluster.crd.antrea.io
spec:
  group: multicluster.crd.antrea.io
  names:
    kind: MemberClusterAnnounce
    listKind: MemberClusterAnnounceList
    plural: memberclusterannounces
    singular: memberclusterannounce
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .clusterID
      name: Cluster ID
      type: string
    - jsonPath: .clusterSetID
      name: ClusterSet ID
      type: string
    - jsonPath: .metadata.annotations.touch-ts
      name: Last Seen
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: MemberClusterAnnounce lives on a leader. A member keeps writing
          it to show that it is alive.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          clusterID:
            description: ClusterID is the member's ID.
            type: string
          clusterSetID:
            description: ClusterSetID is the name of the member's ClusterSet.
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          leaderClusterID:
            description: |-
              LeaderClusterID is the ID of the leader that holds this object or, for
              leaders that run Antrea 1.5 to 1.7, of the one that the member elected.
            type: string
          metadata:
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
