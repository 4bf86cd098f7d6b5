guest_state: started
guest_ha:
  max_restart: 2
  nodes: {pve1: 2, pve2: 1}  # the highest priority wins; or a list
