# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  build:
    description:
      - A label for the guest's system image, such as a date. It can be any single line of text. It is recorded in the
        guest's description when the guest is cloned or created, and when a rebuild finishes. V(absent) removes it.
      - A guest with a different label is outdated. The build is unknown if the guest has no label, or was rolled back
        to an earlier system disk outside this collection. In both cases, RV(pending) lists C(build) until the guest is
        rebuilt.
      - A restored guest has the build of its backup.
    type: str
    version_added: 1.0.0
  rebuild:
    description:
      - Whether to replace the system disks of an outdated guest.
      - V(if_outdated) replaces the boot disk and the EFI and TPM state with those of the source in O(clone). Without
        O(clone), the source is a disk's C(import_from) in O(disks), or C(ostemplate). For a source with more disks, see
        O(rebuild_disks).
      - The guest keeps everything else, including any slot that O(disks) declares with C(volume), C(borrow), C(path),
        C(iso) or a C(state) other than V(present). A running guest is shut down and started again, regardless of
        C(restart).
      - A new disk has the options of the old one, and is at least as large. It is on the declared storage, or else on
        the old disk's. It is a linked clone only if the old disk was one, or if C(full) is V(false).
      - The new disks come from a temporary guest, C(steady-rebuild-VMID), which is created in the guest's pool and then
        destroyed. It gets one of the highest free ids in O(vmid_range), or else in the datacenter's range. If the login
        cannot read that range, the id is just below 1000000.
      - A stopped temporary guest can be left behind if a clone request gets no reply and Proxmox carries it out only
        after the rebuild. It holds none of the guest's data, and C(drift) lists it as undeclared.
      - The next run finishes an interrupted rebuild. If you have declared another build or source by then, and no disk
        has been swapped yet, the interrupted rebuild is abandoned.
      - Because the guest keeps its settings, a source with a different C(bios), or for a container a different
        C(ostype) or C(arch), is refused until you declare that key.
      - Protected guests and templates cannot be rebuilt.
    type: str
    choices: [never, if_outdated]
    default: never
    version_added: 1.0.0
  rebuild_unknown:
    description:
      - Whether O(rebuild=if_outdated) also rebuilds a guest whose build is unknown. By default that is refused.
    type: bool
    default: false
    version_added: 2.0.0
  rebuild_disks:
    description:
      - The list of slots that a rebuild replaces, for a source with several disks. The guest keeps its other disks. The
        boot disk and the EFI and TPM state are always replaced, and an empty slot always gets the source's disk.
      - Without this option, an additional disk is replaced if it came from the guest's current build. It is kept if
        O(disks) declares it and it is not known to have come from a build. Otherwise the rebuild is refused. The
        rebuild is also refused if a disk from the build has been resized, or is declared with both C(size) and
        C(storage).
    type: raw
    version_added: 2.0.0
  rebuild_discard:
    description:
      - Whether a rebuild destroys the old system disks. This happens after any wait for the new system. By default they
        are kept as C(unusedN).
      - This is refused if a snapshot includes one of those disks. Disks left by an earlier rebuild are not destroyed.
    type: bool
    default: false
    version_added: 1.0.0
"""
