# metrics-server, from its own chart, on every cluster with a label:
#   kubectl apply -f examples/chart
#   kubectl label managedcluster cluster1 metrics-server=on
# Values for that cluster alone go into addon-deploy's namespace:
#   kubectl -n pennant create configmap metrics-server.cluster1 --from-literal=values.yaml='replicas: 3'
apiVersion: pennant.dev/v1alpha1
kind: AddOnChart
metadata:
  name: metrics-server
spec:
  renderOn: Cluster
  source:
    repository:
      url: https://kubernetes-sigs.github.io/metrics-server
      chart: metrics-server
      version: 3.13.0
  namespace: metrics-server
  values:
    replicas: 2
  valuesFrom:
    - kind: ConfigMap
      name: metrics-server
      perCluster: true
      optional: true
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata:
  name: metrics-server
  annotations:
    pennant.dev/cluster-selector: metrics-server=on
spec:
  supportedConfigs:
    - group: pennant.dev
      resource: addoncharts
      defaultConfig:
        name: metrics-server
