---
# Copy to .gitlab-ci.yml. Plans a merge request, applies that plan on merge, and looks for drift on a schedule.
default:
  image: python:3.12
  before_script:
    - chmod o-w .  # Ansible ignores an ansible.cfg in a folder that everyone can write to, as the runner leaves it
    - apt-get update -qq && apt-get install -qq -y jq
    - pip install "ansible-core~=2.19.0" proxmoxer requests passlib pycdlib
    - ansible-galaxy collection install --force -r collections/requirements.yml

variables:
  ANSIBLE_STDOUT_CALLBACK: steady.proxmox.concise

plan:
  rules:  # never for a fork: an inventory is code, and would run with this project's variables
    - if: $CI_MERGE_REQUEST_SOURCE_PROJECT_ID != $CI_PROJECT_ID || $CI_MERGE_REQUEST_PROJECT_ID != $CI_PROJECT_ID
      when: never
    - if: $CI_MERGE_REQUEST_TARGET_BRANCH_NAME == $CI_DEFAULT_BRANCH
  interruptible: true
  variables:
    GIT_DEPTH: "0"
    PROXMOX_TOKEN_ID: $PROXMOX_READ_TOKEN_ID
    PROXMOX_TOKEN_SECRET: $PROXMOX_READ_TOKEN_SECRET
  script:
    # Plan what the merge will give. A branch that lags behind would plan to undo what was merged since.
    - git fetch --quiet origin "$CI_DEFAULT_BRANCH"
    - git -c user.name=plan -c user.email=plan@localhost merge --quiet --no-edit FETCH_HEAD
    - |
      gate=data_loss
      case ",${CI_MERGE_REQUEST_LABELS:-}," in *,data-loss,*) gate="" ;; esac
      status=0
      ansible-playbook steady.proxmox.plan -i inventory \
        -e guest_plan_file=plan.json -e guest_plan_markdown=plan.md -e "guest_plan_fail_on=$gate" || status=$?
    # The comment's first line tells the job apply which plan the reviewers saw. A plan that failed has no digest.
    - |
      head=${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}
      digest=none
      verdict="The job has failed, so a merge will apply nothing."
      if [ "$status" = 0 ]; then
        digest=$(sha256sum plan.json | cut -d " " -f 1)
        verdict="A merge will apply this plan."
      fi
      {
        echo "<!-- steady.proxmox $head $CI_JOB_ID $digest -->"
        if [ -f plan.md ]; then cat plan.md; fi
        printf "\nFor commit %s. %s\n" "$head" "$verdict"
      } | jq --raw-input --slurp '{body: .}' |
        curl --fail --silent --show-error --output /dev/null --data-binary @- \
          --header "Authorization: Bearer $GITLAB_TOKEN" --header "Content-Type: application/json" \
          "$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
    - exit "$status"
  artifacts:
    paths: [plan.json]
    expire_in: 90 days

apply:
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  environment: production  # the scope of the managing token, which is also protected
  resource_group: production  # one at a time
  interruptible: false
  variables:
    PROXMOX_TOKEN_ID: $PROXMOX_WRITE_TOKEN_ID
    PROXMOX_TOKEN_SECRET: $PROXMOX_WRITE_TOKEN_SECRET
  script:
    - |
      api() { curl --fail --silent --show-error --location --header "Authorization: Bearer $GITLAB_TOKEN" "$CI_API_V4_URL/$1"; }
      refuse() { echo "$1 Nothing was changed." >&2; exit 1; }
      project=projects/$CI_PROJECT_ID

      newest=$(api "$project/pipelines?ref=$CI_DEFAULT_BRANCH&source=push&status=success" | jq '[0, .[].id] | max')
      [ "$newest" -le "$CI_PIPELINE_ID" ] || refuse "A later commit has been applied already."

      request=$(api "$project/repository/commits/$CI_COMMIT_SHA/merge_requests" |
        jq 'map(select(.state == "merged" and (.merge_commit_sha // .squash_commit_sha // .sha) == env.CI_COMMIT_SHA))[0]')
      [ "$request" != null ] || refuse "No merge request was merged as this commit. Open one, with an empty commit, to plan it."

      bot=$(api user | jq .id)
      mark=$(api "$project/merge_requests/$(jq .iid <<< "$request")/notes?order_by=created_at&sort=desc&per_page=100" |
        jq --raw-output --argjson bot "$bot" --arg head "$(jq -r .sha <<< "$request")" --arg merged "$(jq -r .merged_at <<< "$request")" '
          map(select(.author.id == $bot and .created_at < $merged))
          | map(select(.body | startswith("<!-- steady.proxmox \($head) "))) | first | select(.) | .body | split("\n")[0]')
      [[ "$mark" =~ \ ([0-9]+)\ ([0-9a-f]{64})\ --\>$ ]] ||
        refuse "The merge request's last commit had no plan that passed. Open another one, with an empty commit."
      job=${BASH_REMATCH[1]} digest=${BASH_REMATCH[2]}

      api "$project/jobs/$job/artifacts/plan.json" > plan.json
      echo "$digest  plan.json" | sha256sum --check --strict
    - ansible-playbook steady.proxmox.apply -i inventory -e guest_plan_file=plan.json

drift:  # fails with 2 if a guest has drifted, and with 4 if it could not look
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  variables:
    PROXMOX_TOKEN_ID: $PROXMOX_READ_TOKEN_ID
    PROXMOX_TOKEN_SECRET: $PROXMOX_READ_TOKEN_SECRET
  script:
    - ansible-playbook steady.proxmox.drift -i inventory -e guest_drift_markdown=drift.md -e guest_drift_html=drift.html
  artifacts:
    when: always
    paths: [drift.md, drift.html]
