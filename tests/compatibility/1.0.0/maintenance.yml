web1: {guest_node: [pve1, pve2]}  # goes to pve2, and stays there
db1: {guest_node: pve1}  # goes to any other node, and comes home
dns1: {guest_type: ct, guest_node: pve1, guest_restart: if_pending}
