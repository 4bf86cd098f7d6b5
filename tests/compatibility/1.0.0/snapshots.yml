guest_snapshots:
  golden: {description: Fresh from the template}
  before-12: absent
