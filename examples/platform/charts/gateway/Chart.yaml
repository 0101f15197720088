apiVersion: v2
name: gateway
description: Sends requests for NAMESPACE.DOMAIN to the API in that namespace.
version: 1.0.0
