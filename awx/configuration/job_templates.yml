---
controller_templates:
  - name: Proxmox plan
    description: Shows what apply would change, and passes that plan on to a workflow
    organization: "{{ steady_organization }}"
    project: Proxmox guests
    inventory: Proxmox guests
    execution_environment: steady.proxmox
    playbook: playbooks/plan.yml
    credentials: [Proxmox read]
    job_type: check
    diff_mode: true
    ask_limit_on_launch: true

  - name: Proxmox apply
    description: Brings guests to their declared state
    organization: "{{ steady_organization }}"
    project: Proxmox guests
    inventory: Proxmox guests
    execution_environment: steady.proxmox
    playbook: playbooks/apply.yml
    credentials: [Proxmox write]
    job_type: run
    diff_mode: true
    ask_limit_on_launch: true

  - name: Proxmox drift
    description: Fails when a guest is not as declared
    organization: "{{ steady_organization }}"
    project: Proxmox guests
    inventory: Proxmox guests
    execution_environment: steady.proxmox
    playbook: playbooks/drift.yml
    credentials: [Proxmox read]
    job_type: run
    diff_mode: true
    ask_limit_on_launch: true

  - name: Proxmox destroy
    description: Shows what would go; launch it with the job type Run to destroy it
    organization: "{{ steady_organization }}"
    project: Proxmox guests
    inventory: Proxmox guests
    execution_environment: steady.proxmox
    playbook: playbooks/destroy.yml
    credentials: [Proxmox write]
    job_type: check
    diff_mode: true
    ask_job_type_on_launch: true
    survey_enabled: true
    survey_spec:
      name: Destroy
      description: Guests are destroyed with their volumes.
      spec:
        - variable: guest_hosts
          question_name: Hosts
          question_description: Inventory hosts, as in web1,web2.
          type: text
          required: true

  - name: Proxmox new guest
    description: Clones a template into one guest that the inventory does not declare
    organization: "{{ steady_organization }}"
    project: Proxmox guests
    inventory: Proxmox guests
    execution_environment: steady.proxmox
    playbook: playbooks/new_guest.yml
    credentials: [Proxmox write]
    job_type: run
    diff_mode: true
    ask_job_type_on_launch: true
    survey_enabled: true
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
          question_name: If the name is taken
          question_description: Choose update to finish a guest that a failed job began.
          type: multiplechoice
          required: true
          choices: [refuse, update]
          default: refuse
