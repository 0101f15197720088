apiVersion: v2
name: configmaps
version: 1.0.0
