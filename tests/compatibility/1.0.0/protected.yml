guest_config: {protection: true}  # against being destroyed
guest_safeguard: true             # against a run that fails half-way
guest_backup_jobs: [nightly]      # against the rest
