apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databases.acme.example.com
spec:
  group: acme.example.com
  names: {kind: Database, plural: databases}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Message, type: string, jsonPath: .status.message}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          metadata:
            type: object
            properties:
              name: {type: string, maxLength: 40, pattern: "^[a-z0-9-]+$"}
          spec:
            type: object
            required: [image, instances]
            properties:
              image: {type: string, minLength: 1, description: It must hold Patroni and Debian's PostgreSQL 15.}
              instances: {type: integer, minimum: 1, maximum: 9}
              stopped: {type: boolean}
              deleteData: {type: boolean, description: Whether deleting this object removes the volumes too.}
          status:
            type: object
            properties:
              observedGeneration: {type: integer}
              phase: {type: string}
              message: {type: string}
