---
- name: Create and change the cluster's objects
  hosts: "{{ lookup('steady.proxmox.fleet', 'objects_host', 'before guests') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Apply the objects' plan
      steady.proxmox.fleet_turn:
        part: objects
        stage: before guests
      delegate_to: localhost
      vars: {ansible_connection: local, ansible_become: false}

# One of the next two plays has the hosts with work. A host that fails is rescued here, and fails in report.yml.
- name: Change the guests that differ
  hosts: "{{ lookup('steady.proxmox.fleet', 'hosts_without_task_files') }}"
  gather_facts: false
  serial: "{{ lookup('steady.proxmox.fleet', 'batch_sizes') }}"
  strategy: linear
  tasks:
    - name: Take the guest's turn
      delegate_to: localhost
      vars: {ansible_connection: local, ansible_become: false}
      block:
        - name: Apply the guest's plan
          steady.proxmox.fleet_turn:
            part: change
      rescue:
        - name: Note the failure
          steady.proxmox.fleet_turn:
            part: rescue

# Not with `serial`: if a whole batch were unreachable, Ansible would end the run and never name the hosts after it.
# Each batch includes the file for itself, and the strategy linear finishes one include before it begins the next.
- name: Change the guests that differ, between their task files
  hosts: "{{ lookup('steady.proxmox.fleet', 'hosts_with_task_files') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Keep the includes in the order of the hosts
      throttle: 1
      block:
        - name: Take each batch in turn
          ansible.builtin.include_tasks:
            file: ../tasks/turn.yml
            apply: {throttle: 0}
          loop: "{{ query('steady.proxmox.fleet', 'batch', inventory_hostname) }}"
          loop_control: {loop_var: guest_step_batch}
          vars:
            guest_result: "{{ lookup('steady.proxmox.fleet', 'result_so_far', inventory_hostname) }}"

# No rescue holds a host whose include cannot be loaded, or the others after a run_once task has failed.
# In a play of its own: within the last one, a host that was unreachable would go on with its turn.
- name: Take back the hosts that a task file has dropped
  hosts: "{{ lookup('steady.proxmox.fleet', 'hosts_with_task_files') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Leave their failure to the report
      ansible.builtin.meta: clear_host_errors

- name: Prune
  ansible.builtin.import_playbook: prune.yml

- name: Delete the cluster's objects
  hosts: "{{ lookup('steady.proxmox.fleet', 'objects_host', 'after guests') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Finish the objects' plan
      steady.proxmox.fleet_turn:
        part: objects
        stage: after guests
      delegate_to: localhost
      vars: {ansible_connection: local, ansible_become: false}
