# Refuse an author who lacks a right that their add-on uses. Otherwise they get a warning.
enforce: false

# standalone or beside-ocm. Default: global.mode, else standalone.
mode: ""

# Where addon-deploy runs, and so where the Secrets of charts are. Default: this release's namespace.
addonDeployNamespace: ""

# Each team gets the owner's role for just its own add-ons. See docs/guides/share-a-hub.md.
teams: {}
#  logging:
#    subjects: [{kind: Group, name: logging-team}]
#    addOns: [logs]
#    configs: [logs]                   # AddOnCharts and AddOnTemplates. Default: addOns
#    secrets: [logs-values]            # and ConfigMaps. "NAME.*" for a perCluster reference
#    serviceAccounts: [logs/deployer]  # on the clusters, as namespace/name
