---
- name: Refuse hosts that name the same guest
  ansible.builtin.fail:
    msg: >-
      {{ inventory_hostname }} and {{ lookup('steady.proxmox.same_guest') | join(', ') }} name the same guest, so
      this host changed nothing. Give each host its own guest_name and guest_vmid. An extra var or a group var sets
      them for every host; with one, use --limit.
