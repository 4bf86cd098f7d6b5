---
guest_node: pve1  # where a new guest is created
guest_state: started
guest_backup_jobs: [nightly]  # a job that the cluster has; its other members stay

# Variables named guest_config__LABEL are merged in name order, with a host's guest_config on top.
# What none of them names stays as the template has it.
guest_config__10_all:
  onboot: true
  net0: {bridge: vmbr0, tag: 10}
