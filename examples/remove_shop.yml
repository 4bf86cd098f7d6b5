---
# Extra vars that remove examples/shop: its guests, and then the cluster's objects.
# The cluster's firewall stays on, and so its set `management` stays too.
guest_state: absent
guest_allow_template: true
guest_cluster:
  pools: {shop: absent}
  firewall:
    ipsets: {shop-admins: absent}
    groups: {shop-admin: absent, shop-db: absent, shop-web: absent}
  backup_jobs: {shop-nightly: absent}
  ha_rules: {shop-db-apart: absent}
