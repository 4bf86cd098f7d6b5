guest_ha:
  rules: {db-apart: true}
