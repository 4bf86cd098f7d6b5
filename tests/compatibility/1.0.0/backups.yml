guest_backup_jobs:
  nightly: true
  weekly: absent
