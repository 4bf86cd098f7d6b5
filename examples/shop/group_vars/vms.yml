---
guest_clone: {source: shop-base, full: true, storage: shared}

guest_config__30_vms:
  ipconfig0: {gw: 192.0.2.1}
