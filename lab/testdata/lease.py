"""Asks virtlockd for an exclusive lease on a disk image, as libvirt's lockd plugin does, and keeps it.

usage: lease.py SOCKET IMAGE
"""

import os
import signal
import socket
import struct
import sys
import uuid

# From libvirt's src/locking/lock_protocol.x.
PROGRAM, REGISTER, ACQUIRE_RESOURCE = 0xEA7BEEF, 1, 6


def xdr_string(text: str) -> bytes:
    return struct.pack(">I", len(text)) + text.encode() + bytes(-len(text) % 4)


def call(daemon: socket.socket, procedure: int, arguments: bytes) -> None:
    daemon.sendall(struct.pack(">7I", 28 + len(arguments), PROGRAM, 1, procedure, 0, procedure, 0) + arguments)
    reply = daemon.recv(65536)
    if struct.unpack_from(">I", reply, 24)[0] != 0:
        sys.exit(repr(reply[28:]))


def main(address: str, image: str) -> None:
    with socket.socket(socket.AF_UNIX) as daemon:
        daemon.connect(address)
        call(daemon, REGISTER, uuid.uuid4().bytes + xdr_string("guest") + struct.pack(">3I", 1, os.getpid(), 0))
        call(daemon, ACQUIRE_RESOURCE, xdr_string("") + xdr_string(image) + struct.pack(">I", 0))
        print("acquired", flush=True)
        signal.pause()


main(*sys.argv[1:])
