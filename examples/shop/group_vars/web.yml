---
guest_after: [db, cache]
guest_config:
  cores: 2
  ipconfig0: {ip: 192.0.2.128-192.0.2.191/24}
guest_firewall:
  rules+: [{type: group, action: shop-web}]

guest_cluster__40_web:
  firewall:
    groups:
      shop-web:
        rules: [{type: in, action: ACCEPT, macro: Web}]
