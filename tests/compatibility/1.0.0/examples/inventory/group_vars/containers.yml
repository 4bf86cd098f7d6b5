---
guest_type: ct
guest_clone:
  source: debian-12-ct
  full: true
