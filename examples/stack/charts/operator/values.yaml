image: docker.io/library/busybox:1.37
replicas: 1
logLevel: info
region: ""
