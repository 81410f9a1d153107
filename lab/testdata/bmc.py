"""A management controller for one lab guest, which speaks IPMI and switches the guest's QEMU.

usage: bmc.py LAB_SCRIPT PID_FILE GUEST ADDRESS PASSWORD
"""

import os
import subprocess
import sys

from pyghmi.ipmi.bmc import Bmc


class GuestPower(Bmc):
    def __init__(self, lab: str, pid_file: str, guest: str, address: str, password: str) -> None:
        super().__init__({"admin": password}, address="::ffff:" + address)
        self.lab, self.pid_file, self.guest = lab, pid_file, guest

    def get_power_state(self) -> str:
        return "on" if os.path.exists(self.pid_file) else "off"

    def power_off(self) -> None:
        subprocess.run([self.lab, "crash", self.guest], check=True)

    def power_on(self) -> None:
        if self.get_power_state() == "off":
            subprocess.run([self.lab, "power-on", self.guest], check=True)


GuestPower(*sys.argv[1:]).listen()
