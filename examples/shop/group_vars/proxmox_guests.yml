---
guest_owner: shop  # tags each guest as this inventory's
guest_prune: true  # and destroys those that it no longer has
guest_purge: true  # which also takes them out of HA and the backup job
guest_pool: shop

guest_cluster__10_all:
  pools:
    shop: {comment: The web shop}
