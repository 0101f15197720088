apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.offline.example.com}
spec:
  group: offline.example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            status: {type: object, properties: {ready: {type: boolean}}}
            spec:
              type: object
              required: [size, mode]
              properties:
                size: {type: integer, format: uint8, minimum: 1, maximum: 9}
                colour: {type: string, enum: [red, green]}
                mode: {type: string, default: slow}
                port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                since: {type: string, format: date-time}
                odd: {type: string, format: unheard-of}
                owner: {type: string, pattern: "^team-"}
                note: {type: string, nullable: true}
                labels: {type: object, additionalProperties: {type: string}}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                parts:
                  type: array
                  items: {type: object, required: [name], properties: {name: {type: string}, weight: {type: number}}}
                object: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
