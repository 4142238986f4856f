image: docker.io/library/busybox:1.37
replicas: 1
greeting: Hello

# The local fleet runs no container, so nothing fails there by itself. This names a fault
# for its simulator to play, such as ImagePull or CrashLoop. It also shortens the
# Deployment's deadline from ten minutes to three seconds, so that you need not wait.
simulate: ""
