---
# The objects that the playbook awx creates at every site. Keep their names, by which a later run finds them.
awx_names:
  environment: steady.proxmox
  project: Proxmox guests
  inventory: Proxmox guests
  source: Proxmox declarations
  read: Proxmox read
  write: Proxmox write

awx_credential_type:
  name: Proxmox VE
  description: A login to the Proxmox VE API, as PROXMOX_* variables
  inputs:
    fields:
      - id: host
        label: Host
        type: string
        help_text: A name, name:port or URL. Join several nodes by commas, to fail over.
      - id: token_id
        label: Token ID
        type: string
        help_text: As in steady@pve!ansible.
      - id: token_secret
        label: Token secret
        type: string
        secret: true
      - id: user
        label: User
        type: string
        help_text: Instead of a token, as in root@pam.
      - id: password
        label: Password
        type: string
        secret: true
      - id: totp_secret
        label: TOTP seed
        type: string
        secret: true
        help_text: Only for a password whose user has a second factor.
      - id: headers
        label: Headers for a proxy
        type: string
        secret: true
        help_text: As a JSON object of names and values.
      - id: ca_certificate
        label: CA certificate
        type: string
        multiline: true
        help_text: The text of /etc/pve/pve-root-ca.pem.
      - id: fingerprint
        label: Certificate fingerprint
        type: string
        help_text: SHA-256, instead of a CA certificate. One for each host, joined by commas.
      # The label is worded so that an unticked box is the safe choice.
      - id: insecure
        label: Do not check the certificate
        type: boolean
    required: [host]
  injectors:
    file:
      template: !unsafe "{{ ca_certificate }}"
    env:
      PROXMOX_HOST: !unsafe "{{ host }}"
      PROXMOX_TOKEN_ID: !unsafe "{{ token_id }}"
      PROXMOX_TOKEN_SECRET: !unsafe "{{ token_secret }}"
      PROXMOX_USER: !unsafe "{{ user }}"
      PROXMOX_PASSWORD: !unsafe "{{ password }}"
      # These two have defaults, because AWX cannot add inputs to a credential type that is already in use.
      PROXMOX_TOTP_SECRET: !unsafe "{{ totp_secret | default('') }}"
      PROXMOX_HEADERS: !unsafe "{{ headers | default('') }}"
      PROXMOX_CA_PATH: !unsafe "{{ tower.filename if ca_certificate else '' }}"
      PROXMOX_FINGERPRINT: !unsafe "{{ fingerprint }}"
      PROXMOX_VALIDATE_CERTS: !unsafe "{{ not insecure }}"

# These survey questions settle a refusal for one job. Each question shows the variable that the refusal names.
# No template prompts for variables: whoever may launch it could then send the token to another guest_api_host.
awx_switch: &switch
  type: multiplechoice
  required: false
  choices: ["true", "false"]

awx_questions:
  - &restart
    variable: guest_restart
    question_name: Restart (guest_restart)
    question_description: Never, or where the work needs it.
    type: multiplechoice
    required: false
    choices: [never, if_pending]
  - &wait_timeout
    variable: guest_wait_timeout
    question_name: Seconds to wait (guest_wait_timeout)
    question_description: For each task of Proxmox, and for an address.
    type: integer
    required: false
    min: 1
    max: 604800
  - &wait_for_ip
    <<: *switch
    variable: guest_wait_for_ip
    question_name: Wait for addresses (guest_wait_for_ip)
    question_description: Choose false for VMs without the guest agent.
  - &migrate
    <<: *switch
    variable: guest_migrate
    question_name: Migrate (guest_migrate)
    question_description: Move guests to their declared node.
  - &safeguard
    <<: *switch
    variable: guest_safeguard
    question_name: Safeguard (guest_safeguard)
    question_description: Choose false for work that a snapshot would block.
  - &force_stop
    <<: *switch
    variable: guest_force_stop
    question_name: Force a stop (guest_force_stop)
    question_description: Power off a guest that does not shut down.
  - &purge
    <<: *switch
    variable: guest_purge
    question_name: Purge (guest_purge)
    question_description: Take a destroyed guest out of HA, replication and backup jobs.
  - &final_backup
    variable: guest_final_backup
    question_name: Final backup (guest_final_backup)
    question_description: A storage, to which a guest is backed up before it is destroyed or rebuilt.
    type: text
    required: false
  - &allow_template
    <<: *switch
    variable: guest_allow_template
    question_name: Allow templates (guest_allow_template)
    question_description: Change or destroy a guest although it is a template.
  - &rebuild_unknown
    <<: *switch
    variable: guest_rebuild_unknown
    question_name: Rebuild unlabelled guests (guest_rebuild_unknown)
    question_description: Replace the system disks of guests that have no build label.
  - &allow_inactive_firewall
    <<: *switch
    variable: guest_allow_inactive_firewall
    question_name: Allow an inactive firewall (guest_allow_inactive_firewall)
    question_description: Accept a firewall that a switch leaves without effect.
  - &start_empty
    <<: *switch
    variable: guest_start_empty
    question_name: Start empty (guest_start_empty)
    question_description: Create a guest from its source although backups of it exist.

awx_change_survey: &change_survey
  name: Changes
  description: A blank answer leaves it to the inventory. An answer holds for every guest of the job.
  spec:
    - variable: workflow_restart
      question_name: Restart (guest_restart)
      question_description: Never, where a change needs it, or every running guest.
      type: multiplechoice
      required: false
      choices: [never, if_pending, always]
    - variable: guest_serial
      question_name: Guests at a time (guest_serial)
      question_description: A number or a percentage, for a rolling change.
      type: text
      required: false
    - *wait_for_ip
    - *wait_timeout
    - *migrate
    - *safeguard
    - *force_stop
    - *purge
    - *final_backup
    - *allow_template
    - *rebuild_unknown
    - *allow_inactive_firewall
    - *start_empty

awx_restore_survey: &restore_survey
  name: Restore
  description: A blank answer leaves it to the inventory. An answer holds for every guest of the job.
  spec:
    - variable: guest_restore_before
      question_name: Only backups before (guest_restore_before)
      question_description: As in 2026-01-31 or 2026-01-31T14:30Z. Blank for the newest.
      type: text
      required: false
    - variable: guest_node
      question_name: Node (guest_node)
      question_description: Type auto if the cluster no longer has the declared nodes.
      type: text
      required: false
    - *wait_for_ip
    - *wait_timeout
    - *allow_inactive_firewall

awx_templates:
  - name: Proxmox plan
    description: Shows what apply would change, and passes that plan on to a workflow
    playbook: playbooks/plan.yml
    login: read
    job_type: check
    ask_limit_on_launch: true
    sliced: true
    survey_spec: *change_survey

  - name: Proxmox apply
    description: Brings guests to their declared state
    playbook: playbooks/apply.yml
    login: write
    job_type: run
    ask_limit_on_launch: true
    sliced: true
    survey_spec: *change_survey

  # This job has the credential that writes, as Proxmox shows a backup only to a login that could restore it.
  - name: Proxmox restore plan
    description: Shows the backup of each missing guest, and passes that plan on to a workflow
    playbook: playbooks/restore.yml
    login: write
    job_type: check
    ask_limit_on_launch: true
    survey_spec: *restore_survey

  - name: Proxmox restore
    description: Brings the missing guests back from their backups
    playbook: playbooks/restore.yml
    login: write
    job_type: run
    ask_limit_on_launch: true
    survey_spec: *restore_survey

  - name: Proxmox drift
    description: Fails when a guest is not as declared
    playbook: playbooks/drift.yml
    login: read
    job_type: run
    ask_limit_on_launch: true

  - name: Proxmox doctor
    description: Checks the address, the certificate and the privileges of the credential that writes
    playbook: playbooks/doctor.yml
    login: write
    job_type: check
    ask_limit_on_launch: true

  - name: Proxmox evacuate
    description: Shows where a node's guests would go; launch it with the job type Run to move them
    playbook: playbooks/evacuate.yml
    login: write
    job_type: check
    ask_job_type_on_launch: true
    ask_limit_on_launch: true
    survey_spec:
      name: Evacuate
      description: The node's declared guests move to other nodes.
      spec:
        - variable: guest_from
          question_name: Node
          question_description: The node to empty, as in pve1.
          type: text
          required: true
        - variable: guest_serial
          question_name: Guests at a time (guest_serial)
          question_description: With a number, the first failure stops the job. Blank for two, and to go on.
          type: text
          required: false
        - <<: *switch
          variable: guest_evacuate_strict
          question_name: Fail for undeclared guests (guest_evacuate_strict)
          question_description: Choose false if guests that the inventory lacks may stay on the node.
        - *restart
        - *wait_for_ip
        - *wait_timeout

  - name: Proxmox destroy
    description: Shows what would go; launch it with the job type Run to destroy it
    playbook: playbooks/destroy.yml
    login: write
    job_type: check
    ask_job_type_on_launch: true
    survey_spec:
      name: Destroy
      description: Guests are destroyed with their volumes.
      spec:
        - variable: guest_hosts
          question_name: Hosts
          question_description: Inventory hosts, as in web1,web2.
          type: text
          required: true
        - *purge
        - *final_backup
        - *allow_template
        - *force_stop
        - *wait_timeout

  - name: Proxmox destroy by id
    description: The same for one guest that the inventory no longer has
    playbook: playbooks/destroy.yml
    login: write
    job_type: check
    ask_job_type_on_launch: true
    survey_spec:
      name: Destroy by id
      description: The guest is destroyed with its volumes, if both its id and its name match.
      spec:
        - variable: guest_vmid
          question_name: Id (guest_vmid)
          question_description: As in 120.
          type: integer
          required: true
          min: 100
          max: 999999999
        - variable: guest_name
          question_name: Name (guest_name)
          question_description: As Proxmox shows it.
          type: text
          required: true
        - *purge
        - *final_backup
        - *allow_template
        - *force_stop
        - *wait_timeout

  - name: Proxmox new guest
    description: Clones a template into one guest that the inventory does not declare
    playbook: playbooks/new_guest.yml
    login: write
    job_type: run
    ask_job_type_on_launch: true
    survey_spec:
      name: New guest
      description: A blank answer keeps what the template has.
      spec:
        - variable: new_guest_name
          question_name: Name
          question_description: A DNS name that no guest has yet.
          type: text
          required: true
        - variable: new_guest_type
          question_name: Type
          question_description: A VM or a container, as the template is.
          type: multiplechoice
          required: true
          choices: [vm, ct]
          default: vm
        - variable: new_guest_template
          question_name: Template
          question_description: Its name or vmid.
          type: text
          required: true
        - variable: new_guest_vmid
          question_name: Id (guest_vmid)
          question_description: Blank for the next free one.
          type: integer
          required: false
          min: 100
          max: 999999999
        - variable: new_guest_node
          question_name: Node
          question_description: Blank for the node of the template.
          type: text
          required: false
        - variable: new_guest_storage
          question_name: Storage
          question_description: Blank for the storage of the template.
          type: text
          required: false
        - variable: new_guest_pool
          question_name: Pool
          question_description: Blank for none.
          type: text
          required: false
        - variable: new_guest_cores
          question_name: Cores
          question_description: The number of CPU cores.
          type: integer
          required: false
          min: 1
          max: 512
        - variable: new_guest_memory
          question_name: Memory
          question_description: As in 4G. A bare number is MiB.
          type: text
          required: false
        - variable: new_guest_disk_size
          question_name: Disk size
          question_description: As in 32G. A disk can only grow.
          type: text
          required: false
        - variable: new_guest_disk
          question_name: Disk
          question_description: The disk to grow. Blank for scsi0, or rootfs in a container.
          type: text
          required: false
        - variable: new_guest_bridge
          question_name: Bridge
          question_description: Of net0, as in vmbr0.
          type: text
          required: false
        - variable: new_guest_vlan
          question_name: VLAN
          question_description: The tag of net0.
          type: integer
          required: false
          min: 1
          max: 4094
        - variable: new_guest_ip
          question_name: IPv4 address
          question_description: As in 192.0.2.20/24, or dhcp.
          type: text
          required: false
        - variable: new_guest_gateway
          question_name: Gateway
          question_description: As in 192.0.2.1.
          type: text
          required: false
        - variable: new_guest_ssh_keys
          question_name: SSH public keys
          question_description: One a line, for a VM with cloud-init.
          type: textarea
          required: false
          max: 16384
        - variable: new_guest_state
          question_name: State
          question_description: Whether to start it.
          type: multiplechoice
          required: true
          choices: [started, stopped]
          default: started
        - variable: new_guest_existing
          question_name: If the name is taken (new_guest_existing)
          question_description: Choose update to finish a guest that a failed job began.
          type: multiplechoice
          required: true
          choices: [refuse, update]
          default: refuse
        - *restart
        - *force_stop
        - *wait_for_ip
        - *wait_timeout
        - *allow_inactive_firewall
        - *start_empty

awx_workflow: &change_workflow
  name: Proxmox plan, approve, apply
  description: Applies the declarations once someone has approved their plan
  extra_vars:
    guest_approved_only: true  # apply refuses to run if the plan job has passed no plan on
  survey_spec: *change_survey  # both the plan and the apply job get its answers
  nodes:
    - identifier: read the declarations
      unified_job_template: Proxmox declarations
      success_nodes: [plan]
    - identifier: plan
      unified_job_template: Proxmox plan
      success_nodes: [approve]
    - identifier: approve
      approval_node:
        name: Apply this plan?
        description: Read the output of the job Proxmox plan first.
        timeout: 14400
      success_nodes: [apply]
    - identifier: apply
      unified_job_template: Proxmox apply

awx_restore_workflow: &restore_workflow
  name: Proxmox plan, approve, restore
  description: Restores the missing guests once someone has approved their backups
  extra_vars:
    guest_approved_only: true
  survey_spec: *restore_survey
  nodes:
    - identifier: read what to restore
      unified_job_template: Proxmox declarations
      success_nodes: [plan the restore]
    - identifier: plan the restore
      unified_job_template: Proxmox restore plan
      success_nodes: [approve the restore]
    - identifier: approve the restore
      approval_node:
        name: Restore these backups?
        description: Read the output of the job Proxmox restore plan first.
        timeout: 14400
      success_nodes: [restore]
    - identifier: restore
      unified_job_template: Proxmox restore

awx_workflows: [*change_workflow, *restore_workflow]

awx_approver_roles:
  - {role: approval, workflow: "{{ awx_restore_workflow.name }}"}
  - {role: read, job_template: Proxmox restore plan}
  - {role: approval, workflow: "{{ awx_workflow.name }}"}
  - {role: read, job_template: Proxmox plan}
