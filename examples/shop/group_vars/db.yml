---
guest_disks:
  scsi1: {size: 100G, storage: shared}
guest_config:
  cores: 4
  memory: 8G
  ipconfig0: {ip: 192.0.2.32-192.0.2.39/24}
guest_firewall:
  rules+: [{type: group, action: shop-db}]
guest_ha:
  rules: [shop-db-apart]

guest_cluster__40_db:
  firewall:
    groups:
      shop-db:
        rules: [{type: in, action: ACCEPT, macro: PostgreSQL, source: 192.0.2.128/26}]
  ha_rules:
    shop-db-apart: {type: resource-affinity, affinity: negative}
