# The settings of the nodes and the feeder in docker-compose.yml. Add pipelines of your own below the demo's.
kafka:
  bootstrap.servers: kafka:19092
state: /var/lib/tailrace   # a volume that both nodes share
retention: 1h              # the feeder never stops
snapshots: {every: 1m}

pipelines:
  shop:
    kind: recommend
    repeats: true
    weights: {view: 1, purchase: 3}
    window: 2000
    visit_gap: 2s
    drift: {hit_rate_fall: 0.15}
    challengers:
      frozen: {freeze_after: 4000}
  deliveries:
    kind: predict
    task: regression
    target: minutes
    interval: 0.9
    watch: [distance_km, vehicle, wind_kmh]
    challengers:
      frozen: {freeze_after: 1200}
      tree: {model: {tree.HoeffdingTreeRegressor: {leaf_prediction: mean}}}
  posts:
    kind: words
    period: week
  papers:
    kind: experts
    levels: 3
    half_life: 30d
    max_publications: 5000
