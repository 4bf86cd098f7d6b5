---
controller_workflows:
  - name: Proxmox plan, approve, apply
    description: Applies the declarations once someone has approved their plan
    organization: "{{ steady_organization }}"
    allow_simultaneous: false
    ask_limit_on_launch: true
    extra_vars:
      guest_approved_only: true  # apply refuses to run if the plan job has passed no plan on
    survey_enabled: true
    survey_spec:
      name: Restarts
      description: Both the plan and the apply job get these answers.
      spec:
        - variable: workflow_restart
          question_name: Restart
          question_description: Never, where a change needs it, or every running guest. Blank leaves it to the inventory.
          type: multiplechoice
          required: false
          choices: [never, if_pending, always]
        - variable: guest_serial
          question_name: Guests at a time
          question_description: A number or a percentage, for a rolling change. Blank for all at once.
          type: text
          required: false
    simplified_workflow_nodes:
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
