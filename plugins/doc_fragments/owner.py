# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  owner:
    description:
      - A word for the inventory that the guest belongs to. The guest gets the tag C(owner.WORD), and a line in its
        description with its vmid and name. The playbooks list and prune an owner's guests that no host declares.
      - A guest with another owner's tag is refused. One with this owner's tag is known by its name alone, whatever
        its pool and vmid are. An exact list of C(tags) leaves the owner's tag alone.
      - V(absent) removes the tag and the line, so that another owner can take the guest.
    type: raw
    version_added: 2.0.0
"""
