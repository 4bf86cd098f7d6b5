guest_replication:
  pve1: {schedule: "*/5"}
  pve2: {schedule: "*/5"}
