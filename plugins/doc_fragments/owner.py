# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  owner:
    description:
      - A name, in one word, for the inventory that owns the guest. The guest gets the tag C(owner.NAME), and a line in
        its description that records its vmid and name. The playbooks can then list and prune the owner's guests that no
        host declares.
      - A guest with another owner's tag is refused. A guest with this owner's tag is identified by its name alone,
        whatever its pool and vmid. Declaring C(tags) as a list does not remove the owner's tag.
      - V(absent) removes the tag and the line, so that another owner can adopt the guest.
    type: raw
    version_added: 2.0.0
"""
