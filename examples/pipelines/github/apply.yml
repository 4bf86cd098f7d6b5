---
# Copy to .github/workflows/apply.yml. Applies the plan that stood last on the pull request when it was merged.
name: Apply

"on":
  push:
    branches: [main]

permissions:
  actions: read
  contents: read
  pull-requests: read

concurrency:  # one at a time, and none is cancelled halfway
  group: apply
  cancel-in-progress: false

defaults:
  run:
    shell: bash

env:
  ANSIBLE_STDOUT_CALLBACK: steady.proxmox.concise
  PROXMOX_HOST: ${{ vars.PROXMOX_HOST }}
  PROXMOX_FINGERPRINT: ${{ vars.PROXMOX_FINGERPRINT }}

jobs:
  apply:
    runs-on: self-hosted
    environment: production  # holds the managing token; allow it for main only
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Find the reviewed plan
        id: reviewed
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          api() {
            curl --fail --silent --show-error --header "Authorization: Bearer $GITHUB_TOKEN" \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$1"
          }
          refuse() { echo "$1 Nothing was changed." >&2; exit 1; }

          newest=$(api "actions/workflows/apply.yml/runs?event=push&status=success" | jq '[0, .workflow_runs[].id] | max')
          [ "$newest" -le "$GITHUB_RUN_ID" ] || refuse "A later commit has been applied already."

          pull=$(api "commits/$GITHUB_SHA/pulls" | jq 'map(select(.merged_at and .merge_commit_sha == env.GITHUB_SHA))[0]')
          [ "$pull" != null ] || refuse "No pull request was merged as this commit. Open one, even an empty one, to plan it."

          comments=$(mktemp)
          for ((page = 1; ; page++)); do
            count=$(api "issues/$(jq .number <<< "$pull")/comments?per_page=100&page=$page" | tee -a "$comments" | jq length)
            [ "$count" = 100 ] || break
          done
          mark=$(jq --slurp --raw-output --arg head "$(jq -r .head.sha <<< "$pull")" --arg merged "$(jq -r .merged_at <<< "$pull")" '
            add | map(select(.user.login == "github-actions[bot]" and .created_at < $merged))
            | map(select(.body | startswith("<!-- steady.proxmox \($head) "))) | last
            | select(. and .updated_at == .created_at) | .body | split("\n")[0]' "$comments")
          [[ "$mark" =~ \ ([0-9]+)\ ([0-9a-f]{64})\ --\>$ ]] ||
            refuse "The pull request's last commit had no plan that passed. Open another one, even an empty one."
          printf "run=%s\ndigest=%s\n" "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}" >> "$GITHUB_OUTPUT"

      - name: Fetch the reviewed plan
        uses: actions/download-artifact@v4
        with:
          name: plan
          run-id: ${{ steps.reviewed.outputs.run }}
          github-token: ${{ github.token }}

      - name: Check that it is the plan of the comment
        env:
          DIGEST: ${{ steps.reviewed.outputs.digest }}
        run: echo "$DIGEST  plan.json" | sha256sum --check --strict

      - name: Install Ansible and the collection
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install "ansible-core~=2.19.0" proxmoxer requests passlib pycdlib
          "$RUNNER_TEMP/venv/bin/ansible-galaxy" collection install --force -r collections/requirements.yml
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"

      - name: Apply
        env:
          PROXMOX_TOKEN_ID: ${{ vars.PROXMOX_WRITE_TOKEN_ID }}
          PROXMOX_TOKEN_SECRET: ${{ secrets.PROXMOX_WRITE_TOKEN_SECRET }}
        run: ansible-playbook steady.proxmox.apply -i inventory -e guest_plan_file=plan.json
