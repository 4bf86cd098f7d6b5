---
# Copy to .github/workflows/. Plans a pull request as it would be merged, and posts the plan as a comment.
name: Plan

"on":
  pull_request:  # never pull_request_target: an inventory is code, and a fork's would run with the secrets
    branches: [main]
    types: [opened, reopened, synchronize, labeled, unlabeled]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: plan-${{ github.event.pull_request.number }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  ANSIBLE_STDOUT_CALLBACK: steady.proxmox.concise
  PROXMOX_HOST: ${{ vars.PROXMOX_HOST }}
  PROXMOX_FINGERPRINT: ${{ vars.PROXMOX_FINGERPRINT }}

jobs:
  plan:
    if: github.event.pull_request.head.repo.full_name == github.repository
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

      - name: Plan
        id: plan
        env:
          PROXMOX_TOKEN_ID: ${{ vars.PROXMOX_READ_TOKEN_ID }}
          PROXMOX_TOKEN_SECRET: ${{ secrets.PROXMOX_READ_TOKEN_SECRET }}
          MAY_LOSE_DATA: ${{ contains(github.event.pull_request.labels.*.name, 'data-loss') }}
        run: |
          gate=data_loss
          if [ "${MAY_LOSE_DATA:-}" = true ]; then gate=""; fi
          ansible-playbook steady.proxmox.plan -i inventory \
            -e guest_plan_file=plan.json -e guest_plan_markdown=plan.md -e "guest_plan_fail_on=$gate"

      - name: Keep the plan
        id: keep
        uses: actions/upload-artifact@v4
        with:
          name: plan
          path: plan.json
          if-no-files-found: error
          overwrite: true

      # The comment's first line tells apply.yml which plan the reviewers saw. A plan that failed has no digest.
      - name: Post the plan
        if: ${{ !cancelled() }}
        env:
          GITHUB_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
          KEPT: ${{ steps.keep.outcome }}
        run: |
          digest=none
          verdict="The job has failed, so a merge will apply nothing."
          if [ "$KEPT" = success ]; then
            digest=$(sha256sum plan.json | cut -d " " -f 1)
            verdict="A merge will apply this plan."
          fi
          {
            echo "<!-- steady.proxmox $HEAD_SHA $GITHUB_RUN_ID $digest -->"
            if [ -f plan.md ]; then cat plan.md; fi
            printf "\nFor commit %s. %s\n" "$HEAD_SHA" "$verdict"
          } | jq --raw-input --slurp '{body: .}' |
            curl --fail --silent --show-error --output /dev/null --data-binary @- \
              --header "Authorization: Bearer $GITHUB_TOKEN" --header "Content-Type: application/json" \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments"
