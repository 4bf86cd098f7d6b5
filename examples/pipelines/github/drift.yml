---
# Copy to .github/workflows/. Fails with 2 if a guest has drifted, and with 4 if it could not look.
name: Drift

"on":
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  ANSIBLE_STDOUT_CALLBACK: steady.proxmox.concise
  PROXMOX_HOST: ${{ vars.PROXMOX_HOST }}
  PROXMOX_FINGERPRINT: ${{ vars.PROXMOX_FINGERPRINT }}

jobs:
  drift:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install Ansible and the collection
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install "ansible-core~=2.19.0" proxmoxer requests passlib pycdlib
          "$RUNNER_TEMP/venv/bin/ansible-galaxy" collection install --force -r collections/requirements.yml
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"

      - name: Look for drift
        env:
          PROXMOX_TOKEN_ID: ${{ vars.PROXMOX_READ_TOKEN_ID }}
          PROXMOX_TOKEN_SECRET: ${{ secrets.PROXMOX_READ_TOKEN_SECRET }}
        run: ansible-playbook steady.proxmox.drift -i inventory -e guest_drift_markdown=drift.md

      - name: Show the report
        if: ${{ !cancelled() }}
        run: cat drift.md >> "$GITHUB_STEP_SUMMARY"
