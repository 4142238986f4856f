image: shop:1
edition: "1"
clusterName: from-the-chart
# The state of the pre-install hook, for the simulator.
prepare: ""
