---
- name: Destroy guests and their volumes
  hosts: >-
    {{ guest_hosts | default('', true)
       or undef(hint='destroy has no default. Name the hosts to destroy, as in -e guest_hosts=web1,web2') }}
  gather_facts: false
  diff: true
  vars:
    guest_state: absent
  pre_tasks:
    - name: Refuse another state  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: The extra var guest_state contradicts this playbook. Leave it out.
      run_once: true
      when: guest_state != 'absent'
  roles:
    - steady.proxmox.guest
