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

# Only one of the next two plays has hosts: the second if any host has guest_pre_tasks or guest_post_tasks.
# A host that fails is rescued here, and fails in report.yml.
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
        - name: Record the failure
          steady.proxmox.fleet_turn:
            part: rescue

# This play avoids `serial`: if a whole batch were unreachable, Ansible would end the run without reporting later hosts.
# Each batch includes the file for itself, and the strategy linear finishes one include before it begins the next.
- name: Change the guests that differ, between their task files
  hosts: "{{ lookup('steady.proxmox.fleet', 'hosts_with_task_files') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Keep the includes in the order of the hosts
      throttle: 1
      block:
        - name: Run the batches one after another
          ansible.builtin.include_tasks:
            file: ../tasks/turn.yml
            apply: {throttle: 0}
          loop: "{{ query('steady.proxmox.fleet', 'batch', inventory_hostname) | flatten }}"
          loop_control: {loop_var: guest_step_batch}
          vars:
            guest_result: "{{ lookup('steady.proxmox.fleet', 'result_so_far', inventory_hostname) }}"

# A rescue does not catch an include that cannot be loaded, nor the other hosts after a run_once task has failed.
# Clearing those errors takes a play of its own: in the play above, an unreachable host would resume its turn.
- name: Bring back the hosts that failed in a task file
  hosts: "{{ lookup('steady.proxmox.fleet', 'hosts_with_task_files') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Clear their errors until the report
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
