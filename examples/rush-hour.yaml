# A timeline for the shop: joinery simulate examples/shop --timeline examples/rush-hour.yaml
- { at: 4m, for: 20m, fault: stock-out, capacityType: spot, zone: us-east-1a }
- { at: 4m, for: 20m, fault: repeated-messages }
- { at: 5m, scale: Deployment/shop/storefront, replicas: 90 }
- { at: 6m, scale: Deployment/shop/thumbnailer, replicas: 60 }
- { at: 10m, for: 5m, fault: outage }
- { at: 11m, scale: Deployment/shop/checkout, replicas: 30 }
- { at: 20m, delete: Deployment/shop/recommender }
