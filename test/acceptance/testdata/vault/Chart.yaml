apiVersion: v2
name: vault
description: A chart that draws by chance and from the clock in all the usual ways.
version: 1.0.0
