openapi: 3.1.0
info:
  title: planrun cluster serve
  version: "1"
  description: Lists, adds and removes the nodes of one cluster. Calls are synchronous. See serve.md.
servers:
  - url: http://127.0.0.1:1470/mcks
security:
  - token: []

paths:
  /healthy:
    get:
      operationId: healthy
      summary: Tell that the server runs. It says nothing about the cluster.
      security: []
      responses:
        "200":
          description: The server runs.
          content: {text/plain: {schema: {type: string}}}

  /ns/{ns}/clusters:
    parameters:
      - $ref: "#/components/parameters/ns"
    get:
      operationId: listClusters
      summary: List the server's one cluster.
      responses:
        "200":
          description: The cluster.
          content: {application/json: {schema: {$ref: "#/components/schemas/ClusterList"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "5XX": {$ref: "#/components/responses/Failed"}

  /ns/{ns}/clusters/{cluster}:
    parameters:
      - $ref: "#/components/parameters/ns"
      - $ref: "#/components/parameters/cluster"
    get:
      operationId: getCluster
      summary: Get the cluster, with its nodes.
      responses:
        "200":
          description: The cluster.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "5XX": {$ref: "#/components/responses/Failed"}

  /ns/{ns}/clusters/{cluster}/nodes:
    parameters:
      - $ref: "#/components/parameters/ns"
      - $ref: "#/components/parameters/cluster"
    get:
      operationId: listNodes
      summary: List the nodes, oldest first.
      responses:
        "200": {$ref: "#/components/responses/Nodes"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "5XX": {$ref: "#/components/responses/Failed"}
    post:
      operationId: addNodes
      summary: Add nodes, and answer once they are Ready. If one fails, all are removed again.
      parameters:
        - name: Idempotency-Key
          in: header
          description: A repetition of the request with this key adds nothing.
          schema: {type: string, maxLength: 255}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NodeRequest"}
            example: {worker: [{count: 1}]}
      responses:
        "200": {$ref: "#/components/responses/Nodes"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408":
          description: The request did not arrive within 10 seconds.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        "409": {$ref: "#/components/responses/Conflict"}
        "413":
          description: The body is over 64 KiB.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        "422":
          description: The Idempotency-Key has been used for another request.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        "5XX": {$ref: "#/components/responses/Failed"}

  /ns/{ns}/clusters/{cluster}/nodes/{node}:
    parameters:
      - $ref: "#/components/parameters/ns"
      - $ref: "#/components/parameters/cluster"
      - {name: node, in: path, required: true, schema: {type: string}, example: home-added-1-4}
    get:
      operationId: getNode
      summary: Get a node.
      responses:
        "200":
          description: The node.
          content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "5XX": {$ref: "#/components/responses/Failed"}
    delete:
      operationId: removeNode
      summary: Drain and remove a node that was added here.
      responses:
        "200":
          description: The node is gone.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "5XX": {$ref: "#/components/responses/Failed"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: The server's PLANRUN_SERVE_TOKEN.}

  parameters:
    ns:
      name: ns
      in: path
      required: true
      description: The cluster's CB-Tumblebug namespace, or `default`.
      schema: {type: string}
      example: default
    cluster:
      name: cluster
      in: path
      required: true
      schema: {type: string}
      example: home

  responses:
    Nodes:
      description: All the cluster's nodes.
      content: {application/json: {schema: {$ref: "#/components/schemas/NodeList"}}}
    Invalid:
      description: The request is malformed or wrong for this cluster. Nothing was changed.
      content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
    Unauthorized:
      description: The token is missing or wrong.
      headers:
        WWW-Authenticate: {required: true, schema: {type: string}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
    NotFound:
      description: There is no such namespace, cluster or node.
      content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
    Conflict:
      description: Another change is running, or the cluster cannot take this one as it is. Nothing was changed.
      headers:
        Retry-After: {description: Sent only if another change is running., schema: {type: integer}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
    Failed:
      description: 500 is a failure. 503 means that the server is stopping, and finishes any change when it is back.
      content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}

  schemas:
    NodeRequest:
      description: Its counts add up to at least 1 and at most 100. The control plane must stay odd.
      type: object
      additionalProperties: false
      properties:
        controlPlane: {type: [array, "null"], items: {$ref: "#/components/schemas/NodeSet"}}
        worker: {type: [array, "null"], items: {$ref: "#/components/schemas/NodeSet"}}

    NodeSet:
      type: object
      additionalProperties: false
      required: [count]
      properties:
        count: {description: How many to add., type: integer, minimum: 1, maximum: 100}
        connection:
          description: On CB-Tumblebug, the cluster's connection. Other providers ignore it.
          $ref: "#/components/schemas/Word"
        spec:
          description: The name of a worker template of the class, or else the cloud's instance type.
          $ref: "#/components/schemas/Word"
        rootDisk:
          type: [object, "null"]
          additionalProperties: false
          properties:
            type: {enum: [default, "", null]}
            size: {description: In GB., type: [string, "null"], pattern: "^(default|[1-9][0-9]{0,3})?$"}

    Word: {type: [string, "null"], pattern: "^([A-Za-z0-9][A-Za-z0-9._+:-]{0,127})?$"}

    Status:
      type: object
      required: [kind, code, message]
      properties:
        kind: {const: Status}
        code: {description: The HTTP status., type: integer}
        message: {type: string}

    ClusterList:
      type: object
      required: [kind, items]
      properties:
        kind: {const: ClusterList}
        items: {type: array, items: {$ref: "#/components/schemas/Cluster"}}

    Cluster:
      type: object
      required: [name, kind, namespace, k8sVersion, status, cpLeader, createdTime, nodes, clusterConfig]
      properties:
        name: {type: string}
        kind: {const: Cluster}
        namespace: {type: string}
        k8sVersion: {description: What `cpLeader` runs., type: string}
        status:
          type: object
          required: [phase, reason, message]
          properties:
            phase: {description: Provisioning while any change runs., enum: [Pending, Provisioning, Provisioned, Failed, Deleting]}
            reason: {enum: ["", NotObserved, NodeFailed]}
            message: {type: string}
        cpLeader: {description: The oldest control-plane node., type: string}
        createdTime: {description: That of its oldest node., type: string}
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        clusterConfig: {description: Always empty. Use `planrun cluster kubeconfig`., const: ""}

    NodeList:
      type: object
      required: [kind, items]
      properties:
        kind: {const: NodeList}
        items: {type: array, items: {$ref: "#/components/schemas/Node"}}

    Node:
      type: object
      required: [name, kind, role, publicIp, privateIp, spec, csp, createdTime, cspLabel, regionLabel, zoneLabel, credential, pool, phase, added]
      properties:
        name: {description: Also the name of its Kubernetes Node., type: string}
        kind: {const: Node}
        role: {enum: [control-plane, worker]}
        publicIp: {type: string}
        privateIp: {type: string}
        spec: {description: "Its instance type or, for a static host, its template.", type: string}
        csp: {description: "The cloud of a CB-Tumblebug connection, or else `static` or `program`.", type: string}
        createdTime: {description: "When its Node was made, in RFC 3339. Empty until that has been seen.", type: string}
        cspLabel: {description: "`topology.cloud-barista.github.io/csp=VALUE`, if its Node has that label.", type: string}
        regionLabel: {description: The same for `topology.kubernetes.io/region`., type: string}
        zoneLabel: {description: The same for `topology.kubernetes.io/zone`., type: string}
        credential: {description: Always empty., const: ""}
        pool: {type: string}
        phase: {enum: [Pending, Provisioning, Provisioned, Running, Deleting, Failed]}
        added: {description: "Whether it was added here, and so can be deleted here.", type: boolean}
