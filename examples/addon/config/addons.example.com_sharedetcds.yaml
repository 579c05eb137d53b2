---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: sharedetcds.addons.example.com
spec:
  group: addons.example.com
  names:
    kind: SharedEtcd
    listKind: SharedEtcdList
    plural: sharedetcds
    singular: sharedetcd
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.members
      name: Members
      type: integer
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: SharedEtcd is an etcd cluster that belongs to no namespace. Its
          members run in the one that the controller manages.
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
            description: EtcdSpec is what should run.
            properties:
              clients:
                description: |-
                  Clients lists who may connect, besides the controller. The default is every pod in the
                  namespace. A client has full access, because the addon sets up neither users nor TLS.
                items:
                  description: |-
                    NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain combinations of
                    fields are allowed
                  properties:
                    ipBlock:
                      description: |-
                        ipBlock defines policy on a particular IPBlock. If this field is set then
                        neither of the other fields can be.
                      properties:
                        cidr:
                          description: |-
                            cidr is a string representing the IPBlock
                            Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                          type: string
                        except:
                          description: |-
                            except is a slice of CIDRs that should not be included within an IPBlock
                            Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                            Except values will be rejected if they are outside the cidr range
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - cidr
                      type: object
                    namespaceSelector:
                      description: |-
                        namespaceSelector selects namespaces using cluster-scoped labels. This field follows
                        standard label selector semantics; if present but empty, it selects all namespaces.

                        If podSelector is also set, then the NetworkPolicyPeer as a whole selects
                        the pods matching podSelector in the namespaces selected by namespaceSelector.
                        Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    podSelector:
                      description: |-
                        podSelector is a label selector which selects pods. This field follows standard label
                        selector semantics; if present but empty, it selects all pods.

                        If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects
                        the pods matching podSelector in the Namespaces selected by NamespaceSelector.
                        Otherwise it selects the pods matching podSelector in the policy's own namespace.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                  type: object
                type: array
              image:
                description: Image must have etcd 3.4 or later on its path.
                type: string
              members:
                description: Members is the number of voting members. They are added
                  and removed one at a time.
                format: int32
                maximum: 9
                minimum: 1
                type: integer
              stopped:
                description: Stopped takes every member down, and keeps the data.
                type: boolean
              storage:
                anyOf:
                - type: integer
                - type: string
                description: Storage is the size of each member's volume.
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                x-kubernetes-int-or-string: true
              terminationPolicy:
                description: TerminationPolicy says what deleting this object removes.
                  The default, Halt, keeps the data.
                enum:
                - DoNotTerminate
                - Halt
                - Delete
                - WipeOut
                type: string
            required:
            - image
            - members
            - storage
            type: object
          status:
            description: EtcdStatus is Ballast's status, with a field of the addon's
              own beside it.
            properties:
              components:
                description: Components are in the order of the spec.
                items:
                  description: ComponentStatus is the state of one component.
                  properties:
                    backup:
                      description: Backup is set while the component is backed up.
                      properties:
                        archiving:
                          description: Archiving says that the span keeps growing,
                            to about one archiveInterval ago. The status is not rewritten
                            for that.
                          type: boolean
                        backups:
                          description: Backups are the lineage's newest 50, oldest
                            first.
                          items:
                            description: StoredBackup is a backup in the repository.
                            properties:
                              name:
                                type: string
                              time:
                                description: Time is when it ended.
                                format: date-time
                                type: string
                            required:
                            - name
                            - time
                            type: object
                          type: array
                        lastSuccess:
                          description: LastSuccess is when the newest backup ended.
                          format: date-time
                          type: string
                        lastTest:
                          description: LastTest is the outcome of the last restore
                            test.
                          properties:
                            passed:
                              type: boolean
                            time:
                              description: Time is when it began.
                              format: date-time
                              type: string
                          required:
                          - passed
                          - time
                          type: object
                        lineage:
                          description: Lineage names the one folder of the repository
                            that the component writes. Each new set of data gets another.
                          type: string
                        next:
                          description: Next is when the next backup is due. A time
                            in the past means that it is running, or late.
                          format: date-time
                          type: string
                        restorableFrom:
                          description: RestorableFrom begins the span in which any
                            moment can be restored, or without an archive, each backup.
                          format: date-time
                          type: string
                        restorableUntil:
                          description: RestorableUntil is the end of that span, as
                            it was last confirmed.
                          format: date-time
                          type: string
                      required:
                      - lineage
                      type: object
                    identity:
                      description: |-
                        Identity identifies this component's data. A request that destroys data must include it. It
                        changes when the data is reinitialized or restored, so an old request cannot apply to new data.
                      type: string
                    name:
                      description: Name is the component's name.
                      type: string
                    primary:
                      description: |-
                        Primary is the name of the primary's pod. While the component is stopped or starting, it is the
                        last primary, which starts first.
                      type: string
                    ready:
                      description: Ready is the number of members whose pod is ready.
                      format: int32
                      type: integer
                    replicas:
                      description: Replicas is the number of members that the spec
                        asks for.
                      format: int32
                      type: integer
                    restoredFrom:
                      description: RestoredFrom is set if the component's data began
                        with a backup.
                      properties:
                        backup:
                          description: Backup is the one that the restore began with.
                          type: string
                        lineage:
                          type: string
                        time:
                          description: Time is that of the last write that was restored,
                            or else of the backup's end.
                          format: date-time
                          type: string
                      required:
                      - backup
                      - lineage
                      - time
                      type: object
                    standbyOf:
                      description: |-
                        StandbyOf is the system elsewhere that the primary replicates from. While it is set, the component takes
                        no writes.
                      type: string
                    tls:
                      description: TLS is set while the component has a certificate.
                      properties:
                        caExpires:
                          description: CAExpires is the expiry of the CA that signed
                            the newest certificate.
                          format: date-time
                          type: string
                        certificateExpires:
                          description: CertificateExpires is the earliest expiry of
                            a certificate that a member may be serving.
                          format: date-time
                          type: string
                      required:
                      - caExpires
                      - certificateExpires
                      type: object
                    updated:
                      description: Updated is the number of members whose pod runs
                        the current template.
                      format: int32
                      type: integer
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              conditions:
                description: Conditions are Ready, Progressing, Stopped, Blocked,
                  Stalled and Warning.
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
              members:
                description: Members is how many members are ready.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.members
        statusReplicasPath: .status.members
      status: {}
