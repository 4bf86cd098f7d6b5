---
# Objects are named by id wherever a module would look a name up in every organization.
- name: Configure AWX
  module_defaults:
    group/awx.awx.controller:
      controller_host: "{{ awx_plan.host }}"
  block:
    - name: Register the execution environment
      awx.awx.execution_environment:
        name: "{{ awx_names.environment }}"
        image: "{{ awx_plan.image }}"
        pull: "{{ awx_plan.pull }}"
        credential: "{{ awx_plan.registry_credential | default(omit) }}"

    - name: Create the project
      awx.awx.project:
        name: "{{ awx_names.project }}"
        organization: "{{ awx_plan.organization }}"
        scm_type: git
        scm_url: "{{ awx_plan.repository }}"
        scm_branch: "{{ awx_plan.branch | default(omit) }}"
        credential: "{{ awx_plan.repository_credential | default(omit) }}"
        default_environment: "{{ awx_names.environment }}"
        scm_update_on_launch: false  # a commit that arrives while a plan waits for approval is for the next plan
        update_project: "{{ awx_plan.sync_project }}"
      register: awx_project
      failed_when: false  # the next task reports a failure, with its cause

    - name: Require a synced project with the playbooks
      steady.proxmox.awx_synced:
        host: "{{ awx_plan.host }}"
        kind: project
        filters:
          name: "{{ awx_names.project }}"
          organization: "{{ awx_plan.organization_id }}"
        result: "{{ awx_project }}"
        playbooks: "{{ awx_templates | map(attribute='playbook') | list }}"

    - name: Create the credential type
      awx.awx.credential_type:
        name: "{{ awx_credential_type.name }}"
        description: "{{ awx_credential_type.description }}"
        kind: cloud
        inputs: "{{ omit if awx_plan.type_in_use else awx_credential_type.inputs }}"  # AWX refuses any change then
        injectors: "{{ awx_credential_type.injectors }}"

    - name: Create the credentials
      awx.awx.credential:
        name: "{{ item.name }}"
        description: "{{ item.description }}"
        organization: "{{ awx_plan.organization }}"
        credential_type: "{{ awx_credential_type.name }}"
        inputs: "{{ item.inputs | combine({'token_secret': lookup('ansible.builtin.vars', item.secret) | trim}) }}"
        update_secrets: false  # the description changes with the secret
      loop: "{{ awx_plan.credentials }}"
      loop_control:
        label: "{{ item.name }}"
      register: awx_credentials

    - name: Create the inventory
      awx.awx.inventory:
        name: "{{ awx_names.inventory }}"
        organization: "{{ awx_plan.organization }}"
        kind: ""  # without this, the module reports a change in every run
      register: awx_inventory

    # The source gets the image and a login, which the inventory plugin requires.
    - name: Create the inventory's source
      awx.awx.inventory_source:
        name: "{{ awx_names.source }}"
        organization: "{{ awx_plan.organization }}"
        inventory: "{{ awx_names.inventory }}"
        source: scm
        source_project: "{{ awx_names.project }}"
        source_path: "{{ awx_plan.inventory }}"
        execution_environment: "{{ awx_names.environment }}"
        credential: "{{ awx_plan.source_credential | default(awx_credentials.results[0].id) | string }}"
        overwrite: true
        overwrite_vars: true
        update_on_launch: false
      register: awx_source

    - name: Create the job templates
      awx.awx.job_template:
        name: "{{ item.name }}"
        description: "{{ item.description }}"
        organization: "{{ awx_plan.organization }}"
        project: "{{ awx_names.project }}"
        inventory: "{{ awx_inventory.id | string }}"
        execution_environment: "{{ awx_names.environment }}"
        playbook: "{{ item.playbook }}"
        credentials: "{{ [awx_credentials.results[item.credential].id | string] + item.other_credentials }}"
        job_type: "{{ item.job_type }}"
        job_slice_count: "{{ item.job_slice_count | default(omit) }}"
        diff_mode: true
        ask_limit_on_launch: "{{ item.ask_limit_on_launch | default(omit) }}"
        ask_job_type_on_launch: "{{ item.ask_job_type_on_launch | default(omit) }}"
        survey_enabled: "{{ true if 'survey_spec' in item else omit }}"
        survey_spec: "{{ item.survey_spec | default(omit) }}"
      loop: "{{ awx_plan.templates }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Create the workflows
      awx.awx.workflow_job_template:
        name: "{{ item.name }}"
        description: "{{ item.description }}"
        organization: "{{ awx_plan.organization }}"
        extra_vars: "{{ item.extra_vars }}"
        allow_simultaneous: false
        ask_limit_on_launch: true
        survey_enabled: true
        survey_spec: "{{ item.survey_spec }}"
      loop: "{{ awx_plan.workflows }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Create the workflows' steps
      awx.awx.workflow_job_template_node:
        identifier: "{{ item.1.identifier }}"
        workflow_job_template: "{{ item.0.name }}"
        organization: "{{ awx_plan.organization }}"
        lookup_organization: "{{ awx_plan.organization }}"
        unified_job_template: "{{ item.1.unified_job_template | default(omit) }}"
        approval_node: "{{ item.1.approval_node | default(omit) }}"
      loop: "{{ awx_workflows | subelements('nodes') }}"
      loop_control:
        label: "{{ item.1.identifier }}"

    # Linking is a task of its own, as the module cannot link an approval while it creates it.
    - name: Link the workflows' steps
      awx.awx.workflow_job_template_node:
        identifier: "{{ item.1.identifier }}"
        workflow_job_template: "{{ item.0.name }}"
        organization: "{{ awx_plan.organization }}"
        success_nodes: "{{ item.1.success_nodes }}"
      loop: "{{ awx_workflows | subelements('nodes') }}"
      loop_control:
        label: "{{ item.1.identifier }}"
      when: item.1.success_nodes is defined

    # The role Approve on the workflow does not show the output of its jobs.
    - name: Let the approvers read plans and approve them
      awx.awx.role:
        users: "{{ awx_plan.approvers }}"
        teams: "{{ awx_plan.approver_teams }}"
        role: "{{ item.role }}"
        workflow: "{{ item.workflow | default(omit) }}"
        job_template: "{{ item.job_template | default(omit) }}"
        lookup_organization: "{{ awx_plan.organization }}"
      loop: "{{ awx_approver_roles }}"
      when: awx_plan.approvers + awx_plan.approver_teams != []

    - name: Read the declarations into the inventory
      awx.awx.inventory_source_update:
        name: "{{ awx_names.source }}"
        organization: "{{ awx_plan.organization }}"
        inventory: "{{ awx_names.inventory }}"
        wait: true
      when: awx_plan.sync_inventory or awx_project is changed or awx_source is changed
      register: awx_sync
      failed_when: false  # the next task reports a failure, with its cause

    - name: Require a synced inventory
      steady.proxmox.awx_synced:
        host: "{{ awx_plan.host }}"
        kind: inventory
        filters:
          name: "{{ awx_names.source }}"
          inventory: "{{ awx_inventory.id }}"
        result: "{{ awx_sync }}"
