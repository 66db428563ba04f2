# kubectl apply --filename deploy/kubernetes
#
# The files are numbered because kubectl takes them in order of name.
apiVersion: v1
kind: Namespace
metadata:
  name: agents
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
