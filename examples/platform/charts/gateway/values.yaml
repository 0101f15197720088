image: docker.io/nginxinc/nginx-unprivileged:1.30.4-alpine
replicas: 1
domain: shop.example.com
